/** Idempotency keys. Each owner has a store of its own, so none can crowd out or evict another's. */
import * as Effect from "effect/Effect"
import * as RcMap from "effect/RcMap"
import type * as Scope from "effect/Scope"
import { idempotent, KEY_LIMITS, type KeyedRequest, type KeyLimits, type KeyRefused } from "../../mcp/idempotency.ts"
import type { CallResult } from "../../mcp/tool.ts"
import type { Agent } from "../services/agents.ts"
import type { CallFailed } from "../services/failure.ts"

/** An owner's `maxRunningCalls` may be over a sidecar's limit. */
const OWNER_LIMITS: KeyLimits = { ...KEY_LIMITS, running: 10_000 }

export interface AgentRequest extends KeyedRequest {
  readonly agent: Agent
  /** Told how the work ended, even if the caller has left. */
  readonly onEnd?: (outcome: string) => Effect.Effect<void>
}

type Run<E> = (request: AgentRequest) => Effect.Effect<CallResult, E>

/** A store is dropped once all its keys have expired. */
export const oncePerKey = Effect.fnUntraced(function* (
  run: Run<CallFailed>,
  limits: KeyLimits = OWNER_LIMITS,
): Effect.fn.Return<Run<CallFailed | KeyRefused>, never, Scope.Scope> {
  // A keyed call outlives its caller, so it holds the store itself.
  const holding: Run<CallFailed> = (request) => Effect.scoped(Effect.zipRight(storeOf(request), run(request)))
  const stores: RcMap.RcMap<string, Run<CallFailed | KeyRefused>> = yield* RcMap.make({
    lookup: (_owner: string) => idempotent(holding, limits),
    idleTimeToLive: `${limits.minutes} minutes`,
  })
  // Fibers take turns, and two first calls must not make a store each.
  const alone = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const storeOf = ({ agent }: AgentRequest): Effect.Effect<Run<CallFailed | KeyRefused>, never, Scope.Scope> =>
    alone(RcMap.get(stores, agent.owner))

  return (request) =>
    request.idempotencyKey === undefined || request.idempotencyKey === null
      ? run(request)
      : Effect.scoped(Effect.flatMap(storeOf(request), (once) => once({ ...request, keySpace: request.agent.id })))
})
