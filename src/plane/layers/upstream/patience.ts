/** How long a call to an upstream is waited for, and work that many callers wait for together. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Fault } from "./fault.ts"

const WAIT_ARGUMENTS = ["timeout", "auto_background_after"]
/** Progress cannot keep a call open for longer than this, beyond its own wait. */
const LONGEST_SECONDS = 3600
/** How much of its own wait a call may spend in silence: another server's `timeout` may be in milliseconds. */
const SILENT_WAIT_SECONDS = 600

/** The seconds that a call's own arguments ask it to wait. */
const ownWait = (args: Readonly<Record<string, unknown>>): number =>
  Math.max(
    ...WAIT_ARGUMENTS.map((name) => args[name]).map(
      (value) => ((typeof value === "string" || typeof value === "number") && Number(value)) || 0,
    ),
    0,
  )

/** Gives up on work that has not called `alive` for `quietSeconds` more than the call's own wait. */
export const whileAlive = <A>(
  quietSeconds: number,
  args: Readonly<Record<string, unknown>>,
  work: (alive: () => void) => Effect.Effect<A, Fault>,
): Effect.Effect<A, Fault> =>
  Effect.clockWith((clock) => {
    const start = clock.unsafeCurrentTimeMillis()
    const wait = ownWait(args)
    const quiet = quietSeconds + Math.min(wait, SILENT_WAIT_SECONDS)
    let heard = start
    const expiry: Effect.Effect<never, Fault> = Effect.suspend(() => {
      const end = Math.min(heard + quiet * 1000, start + (LONGEST_SECONDS + wait) * 1000)
      const left = end - clock.unsafeCurrentTimeMillis()
      return left > 0 ? Effect.zipRight(Effect.sleep(left), expiry) : new Fault({ kind: "silent", ran: true })
    })
    const alive = (): void => {
      heard = clock.unsafeCurrentTimeMillis()
    }
    return Effect.raceFirst(Effect.interruptible(work(alive)), Effect.interruptible(expiry))
  })

/** For work that changes nothing, such as a listing. */
export const within =
  (seconds: number) =>
  <A>(work: Effect.Effect<A, Fault>): Effect.Effect<A, Fault> =>
    Effect.timeoutFail(Effect.interruptible(work), {
      duration: seconds * 1000,
      onTimeout: () => new Fault({ kind: "silent", ran: false }),
    })

/** Callers join the run that is under way, which goes on when one of them leaves. */
export const shared = <A, E>(work: Effect.Effect<A, E>, scope: Scope.Scope): Effect.Effect<A, E> => {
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
