import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

/** Callers join the run that is under way. It runs in `scope`, so it goes on when one of them leaves. */
export const singleFlight = <A, E>(work: Effect.Effect<A, E>, scope: Scope.Scope): Effect.Effect<A, E> => {
  let running: Deferred.Deferred<A, E> | undefined
  return Effect.uninterruptibleMask((restore) =>
    Effect.fiberIdWith((id) => {
      if (running) return restore(Deferred.await(running))
      const outcome = Deferred.unsafeMake<A, E>(id)
      running = outcome
      const run = Effect.onExit(Effect.interruptible(work), (exit) => {
        running = undefined
        return Deferred.done(outcome, exit)
      })
      return Effect.zipRight(Effect.forkIn(Effect.exit(run), scope), restore(Deferred.await(outcome)))
    }),
  )
}
