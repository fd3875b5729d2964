/** Waiting on a job: for its end or a pattern, up to a deadline, with progress for a client that wants it. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Param from "../../mcp/param.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import type { Job, WaitResult } from "../../services/job-registry.ts"
import { excerpt } from "../../text/clip.ts"
import { compileWaitPattern, type Matcher } from "../../text/wait-pattern.ts"

export const jobId: Param.Param<string> = Param.alias("shell_id", Param.string(""))

export const waitFor: Param.Param<string | undefined> = Param.optional(
  Param.matching("Return once the output matches this regex", "at most 1000 characters", (text) => text.length <= 1000),
)

export const matcherOf = (pattern: string | undefined): Effect.Effect<Matcher | undefined, InvalidArguments> =>
  Effect.try({
    try: () => (pattern === undefined ? undefined : compileWaitPattern(pattern)),
    catch: (error) =>
      new InvalidArguments({ problem: `wait_for: ${(error as Error).message}. Escape special characters with \\.` }),
  })

/** Up to an hour, seconds are a plausible reading, and they are what the tools ask for. */
const looksLikeMilliseconds = (time: number): boolean => time > 3600 && time % 500 === 0

interface Wait {
  readonly seconds: number
  readonly note?: string
}

/** Taken as seconds, a wait that was meant in milliseconds would hold the call for hours. A short one loses nothing. */
export const waitOf = (name: string, given: number | undefined, usual: number): Wait =>
  given && looksLikeMilliseconds(given)
    ? { seconds: given / 1000, note: `[${name} is in seconds: ${given} was taken to mean ${given / 1000} s]` }
    : { seconds: given || usual }

/** A time to kill is never shortened on a guess. */
export const timeoutNote = (timeout: number | undefined): string | undefined =>
  timeout && looksLikeMilliseconds(timeout)
    ? `[timeout is in seconds: it is killed after ${Math.round(timeout / 60)} minutes. job_kill ends it now]`
    : undefined

export type Outcome = WaitResult | "deadline"

export const waitUpTo = <A>(
  seconds: number,
  job: Job,
  event: Effect.Effect<A>,
): Effect.Effect<A | "deadline", never, Call> =>
  Effect.gen(function* () {
    const { report } = yield* Call
    const start = yield* Clock.currentTimeMillis
    const deadline = Effect.gen(function* () {
      for (let waited = 0; waited < seconds * 1000; waited = (yield* Clock.currentTimeMillis) - start) {
        if (waited > 0)
          yield* report({
            message: `${Math.round(waited / 1000)} s: ${excerpt(job.output.lastLine(), 200) || "no output yet"}`,
          })
        yield* Effect.sleep(Math.min(1000, seconds * 1000 - waited))
      }
      return "deadline" as const
    })
    return yield* Effect.raceFirst(event, deadline)
  })

/** What to tell a caller whose `wait_for` did not match. */
export const unmatched = (outcome: Outcome, seconds: number): string | undefined =>
  ({
    matched: undefined,
    ended: "[wait_for never matched: the command ended first]",
    deadline: `[wait_for did not match within ${seconds} s]`,
    "too slow": "[wait_for was given up and did not match: the pattern is too slow on this output. Use a simpler one]",
  })[outcome]
