/** Forwards an agent's calls to its owner's sidecar. No sidecar is contacted before it is needed. */
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { IDEMPOTENCY_META_KEY } from "../../../mcp/idempotency.ts"
import type { CallRequest } from "../../../mcp/tool.ts"
import type { Agent } from "../../services/agents.ts"
import { CallFailed } from "../../services/failure.ts"
import { PlaneSettings } from "../../services/settings.ts"
import { type WorkspaceHealth, Workspaces } from "../../services/workspaces.ts"
import { explain, type Fault } from "../upstream/fault.ts"
import { makeSidecar, RESERVED, type Sidecar } from "./sidecar.ts"

/** Agents share a sidecar, so the key that it sees is made of the agent and the agent's key. */
const keyOf = (agent: Agent, key: unknown): string | undefined =>
  key === undefined || key === null ? undefined : hash("sha256", JSON.stringify([agent.id, key]), "base64url")

const healthOf = ({ upstream: { name, owner }, check }: Sidecar): Effect.Effect<WorkspaceHealth> =>
  Effect.match(check, {
    onSuccess: () => ({ name, owner, up: true }),
    onFailure: (fault) => ({ name, owner, up: false, problem: fault.message }),
  })

export const WorkspacesLive: Layer.Layer<Workspaces, never, PlaneSettings> = Layer.scoped(
  Workspaces,
  Effect.gen(function* () {
    const sidecars = yield* Effect.forEach((yield* PlaneSettings).workspaces, makeSidecar)

    const using = <A>(
      { owner, workspace }: Agent,
      use: (sidecar: Sidecar) => Effect.Effect<A, Fault>,
    ): Effect.Effect<A, CallFailed> => {
      const sidecar = sidecars.find(
        ({ upstream }) => upstream.owner === owner && (workspace === undefined || upstream.name === workspace),
      )
      if (sidecar) return Effect.mapError(use(sidecar), (fault) => explain("Workspace", sidecar.upstream, fault))
      const which = workspace === undefined ? "" : ` named '${workspace}'`
      return new CallFailed({
        code: "no_workspace",
        error: `This agent's owner has no workspace${which}. Ask the operator to configure one.`,
      })
    }

    return Workspaces.of({
      tools: (agent) => using(agent, (sidecar) => sidecar.tools),
      call: Effect.fnUntraced(function* (agent: Agent, request: CallRequest) {
        if (RESERVED.test(request.name))
          return yield* new CallFailed({ code: "unknown_tool", error: "No workspace has this tool: see tools/list." })
        const meta = {
          [IDEMPOTENCY_META_KEY]: keyOf(agent, request.idempotencyKey),
          traceparent: typeof request.traceparent === "string" ? request.traceparent : undefined,
        }
        return yield* using(agent, (sidecar) => sidecar.call(request, meta))
      }),
      health: Effect.forEach(sidecars, healthOf, { concurrency: "unbounded" }),
    })
  }),
)
