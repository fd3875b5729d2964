/** Forwards an agent's calls to its owner's sidecar. No sidecar is contacted before it is needed. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { hasKey } from "../../../mcp/idempotency.ts"
import type { CallRequest } from "../../../mcp/tool.ts"
import type { Agent } from "../../services/agents.ts"
import { CallFailed } from "../../services/failure.ts"
import { PlaneSettings } from "../../services/settings.ts"
import { type WorkspaceHealth, Workspaces } from "../../services/workspaces.ts"
import { toCallFailed, type UpstreamError } from "../upstream/errors.ts"
import { makeSidecar, RESERVED, type Sidecar } from "./sidecar.ts"

/** Agents share a sidecar, so the key that it sees is made of the agent and the agent's key. */
const keyOf = (agent: Agent, request: CallRequest): string | undefined =>
  hasKey(request) ? hash("sha256", JSON.stringify([agent.id, request.idempotencyKey]), "base64url") : undefined

const healthOf = ({ upstream: { name, owner }, check }: Sidecar): Effect.Effect<WorkspaceHealth> =>
  Effect.match(check, {
    onSuccess: () => ({ name, owner, up: true }),
    onFailure: (error) => ({ name, owner, up: false, problem: error.message }),
  })

export const WorkspacesLive: Layer.Layer<Workspaces, never, PlaneSettings> = Layer.scoped(
  Workspaces,
  Effect.gen(function* () {
    const sidecars = yield* Effect.forEach((yield* PlaneSettings).workspaces, makeSidecar)

    const withSidecar = <A>(
      { owner, workspace }: Agent,
      use: (sidecar: Sidecar) => Effect.Effect<A, UpstreamError>,
    ): Effect.Effect<A, CallFailed> => {
      const sidecar = sidecars.find(
        ({ upstream }) => upstream.owner === owner && (workspace === undefined || upstream.name === workspace),
      )
      if (sidecar)
        return Effect.mapError(use(sidecar), (error) => toCallFailed("Workspace", sidecar.upstream.name, error))
      const which = workspace === undefined ? "" : ` named '${workspace}'`
      return new CallFailed({
        code: "no_workspace",
        error: `This agent's owner has no workspace${which}. Ask the operator to configure one.`,
      })
    }

    return Workspaces.of({
      tools: (agent) => withSidecar(agent, (sidecar) => sidecar.tools),
      call: (agent, request) =>
        RESERVED.test(request.name)
          ? new CallFailed({ code: "unknown_tool", error: "No workspace has this tool: see tools/list." })
          : withSidecar(agent, (sidecar) => sidecar.call({ ...request, idempotencyKey: keyOf(agent, request) })),
      health: Effect.forEach(sidecars, healthOf, { concurrency: "unbounded" }),
    })
  }),
)
