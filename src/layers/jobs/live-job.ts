/** One job: follows its process to the end, or kills it, and keeps its record up to date. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Job, JobOutput, JobRecord } from "../../services/jobs.ts"
import type { FollowedProcess } from "../../services/shell.ts"

type StopReason = NonNullable<JobRecord["stopped"]>

export interface LiveJob extends Job {
  /** Waits until the process has ended by itself, or has been stopped. */
  readonly supervise: Effect.Effect<void>
  /** As `kill`, with the reason for the record. */
  readonly stop: (reason: StopReason) => Effect.Effect<void>
  readonly finish: () => void
}

/** `process` is absent if nothing of the job runs. */
export const makeLiveJob = (first: JobRecord, process: FollowedProcess | undefined, output: JobOutput): LiveJob => {
  let record = first
  let stopReason: StopReason | undefined
  const exited = Effect.unsafeMakeLatch(first.exit !== undefined)
  const ended = Effect.unsafeMakeLatch()
  const stopRequested = Effect.unsafeMakeLatch()

  const waitForEnd = ({ exit, gone }: FollowedProcess): Effect.Effect<void> =>
    exit
      ? Effect.flatMap(exit, ({ survivors, ...status }) => {
          record = { ...record, exit: status }
          // With no survivors, the caller is woken in `finish`, so that it sees the job as ended.
          return survivors ? Effect.zipRight(exited.open, gone) : Effect.void
        })
      : gone

  const supervise = Effect.gen(function* () {
    if (!process) return
    const { timeout } = record.request
    let stop = Effect.map(stopRequested.await, () => stopReason)
    if (timeout) {
      const leftMs = record.startedAt + timeout * 1000 - (yield* Clock.currentTimeMillis)
      stop = Effect.raceFirst(stop, Effect.as(Effect.sleep(Math.max(0, leftMs)), "timed out" as const))
    }
    const stopped = yield* Effect.raceFirst(Effect.as(waitForEnd(process), undefined), stop)
    if (!stopped) return
    const unkillable = yield* process.kill
    const outcome = unkillable.length > 0 ? { unkillable } : process.exit && { exit: yield* process.exit }
    record = { ...record, stopped, ...outcome }
  })

  const finish = (): void => {
    record = { ...record, running: false }
    exited.unsafeOpen()
    ended.unsafeOpen()
  }

  const stop = (reason: StopReason): Effect.Effect<void> =>
    Effect.suspend(() => {
      stopReason ??= reason
      return Effect.zipRight(stopRequested.open, ended.await)
    })

  return {
    record: () => record,
    output,
    exited: exited.await,
    ended: ended.await,
    kill: stop("killed"),
    type: process?.type,
    supervise,
    stop,
    finish,
  }
}
