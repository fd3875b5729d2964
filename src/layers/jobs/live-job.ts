/** One job: follows its process to the end, or kills it, and keeps its record up to date. */
import * as Effect from "effect/Effect"
import { head } from "../../domain/text/clip.ts"
import type { Job, JobRecord } from "../../services/jobs.ts"
import type { ShellProcess } from "../../services/shell.ts"
import type { OutputLog } from "./output-log.ts"

const MAX_RECORDED_COMMAND = 2000

interface LiveJob extends Job {
  /** Waits until the process has ended by itself, or has been stopped. */
  readonly supervise: Effect.Effect<void>
  readonly finish: () => void
}

export const makeLiveJob = (first: JobRecord, process: ShellProcess, output: OutputLog): LiveJob => {
  // A copy: a slice would keep the whole of a large command in memory.
  const command = Buffer.from(head(first.request.command, MAX_RECORDED_COMMAND)).toString()
  let record: JobRecord = { ...first, request: { ...first.request, command } }
  const exited = Effect.unsafeMakeLatch()
  const ended = Effect.unsafeMakeLatch()
  const killRequested = Effect.unsafeMakeLatch()

  const waitForEnd = Effect.flatMap(process.exit, ({ survivors, ...exit }) => {
    record = { ...record, exit }
    // With no survivors, the caller is woken in `finish`, so that it sees the job as ended.
    return survivors ? Effect.zipRight(exited.open, process.gone) : Effect.void
  })

  const supervise = Effect.gen(function* () {
    const { timeout } = record.request
    let stop: Effect.Effect<JobRecord["stopped"]> = Effect.as(killRequested.await, "killed")
    if (timeout) stop = Effect.raceFirst(stop, Effect.as(Effect.sleep(timeout * 1000), "timed out" as const))
    const stopped = yield* Effect.raceFirst(Effect.as(waitForEnd, undefined), stop)
    if (!stopped) return
    const unkillable = yield* process.kill
    const outcome = unkillable.length > 0 ? { unkillable } : { exit: yield* process.exit }
    record = { ...record, stopped, ...outcome }
  })

  const finish = (): void => {
    output.close()
    record = { ...record, running: false }
    exited.unsafeOpen()
    ended.unsafeOpen()
  }

  const kill = Effect.zipRight(killRequested.open, ended.await)
  return {
    record: () => record,
    output,
    exited: exited.await,
    ended: ended.await,
    kill,
    type: process.type,
    supervise,
    finish,
  }
}
