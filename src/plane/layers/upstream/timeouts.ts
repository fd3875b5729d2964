/** How long a call to an upstream is waited for. */
import * as Effect from "effect/Effect"
import type { CallRequest } from "../../../mcp/tool.ts"
import type { Progress } from "../../../services/call.ts"
import { UpstreamError } from "./errors.ts"

const WAIT_ARGUMENTS = ["timeout", "auto_background_after"]
/** Progress cannot keep a call open for longer than this, beyond its own wait. */
const MAX_SECONDS = 3600
/** How much of its own wait a call may spend without progress: another server's `timeout` may be in milliseconds. */
const MAX_IDLE_WAIT_SECONDS = 600

/** The seconds that a call's own arguments ask it to wait. */
const requestedWait = (args: Readonly<Record<string, unknown>>): number => {
  const given = WAIT_ARGUMENTS.map((name) => args[name])
  const seconds = given.filter((value) => typeof value === "string" || typeof value === "number").map(Number)
  return Math.max(0, ...seconds.filter((value) => !Number.isNaN(value)))
}

/** Gives up on work that has reported no progress for `idleSeconds` more than the call's own wait. */
export const withIdleTimeout = <A>(
  idleSeconds: number,
  { args, onProgress }: CallRequest,
  work: (report: (progress: Progress) => void) => Effect.Effect<A, UpstreamError>,
): Effect.Effect<A, UpstreamError> =>
  Effect.clockWith((clock) => {
    const start = clock.unsafeCurrentTimeMillis()
    const wait = requestedWait(args)
    const maxIdle = idleSeconds + Math.min(wait, MAX_IDLE_WAIT_SECONDS)
    let lastProgress = start
    const expiry: Effect.Effect<never, UpstreamError> = Effect.suspend(() => {
      const end = Math.min(lastProgress + maxIdle * 1000, start + (MAX_SECONDS + wait) * 1000)
      const left = end - clock.unsafeCurrentTimeMillis()
      return left > 0
        ? Effect.zipRight(Effect.sleep(left), expiry)
        : new UpstreamError({ kind: "timeout", mayHaveRun: true })
    })
    const report = (progress: Progress): void => {
      lastProgress = clock.unsafeCurrentTimeMillis()
      onProgress?.(progress)
    }
    return Effect.raceFirst(Effect.interruptible(work(report)), Effect.interruptible(expiry))
  })

/** For work that changes nothing, such as a listing. */
export const withTimeout =
  (seconds: number) =>
  <A>(work: Effect.Effect<A, UpstreamError>): Effect.Effect<A, UpstreamError> =>
    Effect.timeoutFail(Effect.interruptible(work), {
      duration: seconds * 1000,
      onTimeout: () => new UpstreamError({ kind: "timeout", mayHaveRun: false }),
    })
