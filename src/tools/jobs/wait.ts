/** Waiting on a job up to a deadline, with progress for a client that wants it. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { excerpt } from "../../domain/text/clip.ts"
import { Call } from "../../services/call.ts"
import type { Job, WaitResult } from "../../services/jobs.ts"

const REPORT_EVERY_MS = 1000

const sleepAndReport = Effect.fnUntraced(function* (totalMs: number, job: Job) {
  const { report } = yield* Call
  const start = yield* Clock.currentTimeMillis
  let waitedMs = 0
  while (true) {
    yield* Effect.sleep(Math.min(REPORT_EVERY_MS, totalMs - waitedMs))
    waitedMs = (yield* Clock.currentTimeMillis) - start
    if (waitedMs >= totalMs) return "deadline" as const
    const lastLine = excerpt(job.output.lastLine(), 200) || "no output yet"
    yield* report({ message: `${Math.round(waitedMs / 1000)} s: ${lastLine}` })
  }
})

export const waitUpTo = <A>(
  seconds: number,
  job: Job,
  event: Effect.Effect<A>,
): Effect.Effect<A | "deadline", never, Call> => Effect.raceFirst(event, sleepAndReport(seconds * 1000, job))

const BUFFERING_HINT = ". Some programs hold back their output unless started with tty"

/** What to tell a caller whose `wait_for` did not match. */
export const noMatchNote = (outcome: WaitResult | "deadline", seconds: number, job: Job): string | undefined =>
  ({
    matched: undefined,
    ended: "[wait_for never matched: the command ended first]",
    deadline: `[wait_for did not match within ${seconds} s${job.record().request.tty ? "" : BUFFERING_HINT}]`,
    "too slow": "[wait_for was given up and did not match: the pattern is too slow on this output. Use a simpler one]",
  })[outcome]
