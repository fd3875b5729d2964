/** Idempotency keys. Each owner has a store of its own, so that none can fill another's or evict its keys. */
import * as Effect from "effect/Effect"
import * as RcMap from "effect/RcMap"
import type * as Scope from "effect/Scope"
import { hasKey, type KeyStore, makeKeyStore } from "../../mcp/idempotency.ts"
import { KEY_LIMITS, type KeyLimits } from "../../services/keys.ts"
import type { Agent } from "../services/agents.ts"
import type { CallFailed } from "../services/failure.ts"

/** An owner's `maxRunningCalls` may be over a sidecar's limit. */
const OWNER_LIMITS: KeyLimits = { ...KEY_LIMITS, running: 10_000 }

/** Gives each agent's view of its owner's store. A store is dropped once all its keys have expired. */
export const makeOwnerKeys = Effect.fnUntraced(function* (
  limits: KeyLimits = OWNER_LIMITS,
): Effect.fn.Return<(agent: Agent) => KeyStore<CallFailed>, never, Scope.Scope> {
  const stores = yield* RcMap.make({
    lookup: (_owner: string) => makeKeyStore<CallFailed>(limits),
    idleTimeToLive: `${limits.minutes} minutes`,
  })
  // Without the lock, an owner's first two calls could each make a store.
  const lock = yield* Effect.makeSemaphore(1)
  const withStore = <A, E>(
    owner: string,
    use: (store: KeyStore<CallFailed>) => Effect.Effect<A, E>,
  ): Effect.Effect<A, E> => Effect.scoped(Effect.flatMap(lock.withPermits(1)(RcMap.get(stores, owner)), use))

  return ({ id, owner }) =>
    (request, run) => {
      if (!hasKey(request)) return run(request)
      // The run outlives its caller, so it holds on to the store itself.
      const runHoldingStore: typeof run = (given) => withStore(owner, () => run(given))
      return withStore(owner, (store) => store(request, runHoldingStore, id))
    }
})
