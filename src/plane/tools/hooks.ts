/** What the plane adds to each call: it is metered, ends with its token, and is entered in the audit log. */
import * as Effect from "effect/Effect"
import type { CallHooks } from "../../mcp/call-path.ts"
import type { CallRequest } from "../../mcp/tool.ts"
import { type Agent, TokenGuard } from "../services/agents.ts"
import { Audit } from "../services/audit.ts"
import type { CallFailed } from "../services/failure.ts"
import { type Connection, PlaneSettings, toolOfSlug } from "../services/settings.ts"
import { Usage } from "../services/usage.ts"
import { ownTools } from "./catalog.ts"
import { outcomeOf } from "./failures.ts"

type HooksOf = (agent: Agent, request: CallRequest) => CallHooks<CallFailed>

/** Tokens are longer than this allows, so a token that is sent as a tool's name is never logged. */
const LOGGABLE_NAME = /^[\w.-]{1,64}$/

/** Only a slug from the config file is logged: anything else is a caller's own text. */
const slugOf = (connections: ReadonlyArray<Connection>, agent: Agent, request: CallRequest): string | undefined => {
  const { slug } = request.args
  if (ownTools.get(request.name)?.scope !== "connectors" || typeof slug !== "string") return undefined
  return connections.some((each) => each.owner === agent.owner && toolOfSlug(each, slug)) ? slug : undefined
}

export const makeHooks: Effect.Effect<HooksOf, never, PlaneSettings | Usage | Audit | TokenGuard> = Effect.map(
  Effect.all([PlaneSettings, Usage, Audit, TokenGuard]),
  ([{ connections }, usage, audit, tokenGuard]) =>
    (agent, request) => {
      const start = performance.now()
      const allowances = ownTools.get(request.name)?.allowances ?? ["tool_calls"]
      const record = (outcome: string): Effect.Effect<void> =>
        audit.record({
          owner: agent.owner,
          agentId: agent.id,
          action: LOGGABLE_NAME.test(request.name) ? request.name : "unknown",
          subject: slugOf(connections, agent, request),
          outcome,
          ms: Math.round(performance.now() - start),
        })
      // A call with an idempotency key continues after its caller has left. It then gets a second entry, after `cancelled`.
      let callerLeft = false
      const recordIfLate = (outcome: string): Effect.Effect<void> => (callerLeft ? record(outcome) : Effect.void)

      return {
        aroundRun: (run) => {
          const metered = allowances.length > 0 ? usage.metered(agent.owner, allowances, run) : run
          return Effect.tapBoth(tokenGuard.whileValid(agent, metered), {
            onSuccess: (result) => recordIfLate(outcomeOf(result)),
            onFailure: ({ code }) => recordIfLate(code),
          })
        },
        aroundCall: Effect.onExit((exit) => {
          callerLeft = true
          return record(exit._tag === "Success" ? outcomeOf(exit.value) : "cancelled")
        }),
      }
    },
)
