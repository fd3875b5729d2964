/** Waiting on a job: for its end or a pattern, up to a deadline, with progress for a client that wants it. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { compileWaitPattern, type Matcher } from "../../domain/terminal/wait-pattern.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import type { Job, WaitResult } from "../../services/jobs.ts"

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

const MAX_WAIT_SECONDS = 3600

/** A longer wait was most likely meant in milliseconds, and would hold the call for hours. */
export const waitSeconds = (description: string): Param.Param<number | undefined> =>
  Param.optional(Param.number(description, { max: MAX_WAIT_SECONDS, unit: "seconds, not milliseconds" }))

/** The time to kill holds no call, so it may be longer than a wait. A caller who meant milliseconds is told. */
export const timeoutNote = (timeout: number | undefined): string | undefined =>
  timeout && timeout > MAX_WAIT_SECONDS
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

const BUFFERING_HINT = ". Some programs hold back their output unless started with tty"

/** What to tell a caller whose `wait_for` did not match. */
export const unmatched = (outcome: Outcome, seconds: number, { request }: Job): string | undefined =>
  ({
    matched: undefined,
    ended: "[wait_for never matched: the command ended first]",
    deadline: `[wait_for did not match within ${seconds} s${request.tty ? "" : BUFFERING_HINT}]`,
    "too slow": "[wait_for was given up and did not match: the pattern is too slow on this output. Use a simpler one]",
  })[outcome]
