/** One job: follows its process to the end, or kills it, and keeps its record up to date. */
import * as Effect from "effect/Effect"
import { head } from "../../domain/text/clip.ts"
import type { Job, JobRecord, JobRequest } from "../../services/jobs.ts"
import type { ShellProcess } from "../../services/shell.ts"
import type { OutputLog } from "./output-log.ts"

const MAX_RECORDED_COMMAND = 2000

/** Copies the start of the command: a slice would keep the whole of a large one in memory. */
const withShortCommand = (request: JobRequest): JobRequest => ({
  ...request,
  command: Buffer.from(head(request.command, MAX_RECORDED_COMMAND)).toString(),
})

export class LiveJob implements Job {
  readonly output: OutputLog
  readonly type: Job["type"]
  readonly #process: ShellProcess
  readonly #exited = Effect.unsafeMakeLatch()
  readonly #ended = Effect.unsafeMakeLatch()
  readonly #killRequested = Effect.unsafeMakeLatch()
  #record: JobRecord

  readonly record = (): JobRecord => this.#record
  readonly exited = this.#exited.await
  readonly ended = this.#ended.await
  readonly kill = Effect.zipRight(this.#killRequested.open, this.ended)

  constructor(id: string, request: JobRequest, startedAt: number, process: ShellProcess, output: OutputLog) {
    this.#record = { id, request: withShortCommand(request), startedAt, running: true }
    this.#process = process
    this.output = output
    this.type = process.type
  }

  /** Waits until the process has ended by itself, or has been stopped. */
  supervise(): Effect.Effect<void> {
    const { timeout } = this.#record.request
    let stop: Effect.Effect<JobRecord["stopped"]> = Effect.as(this.#killRequested.await, "killed")
    if (timeout) stop = Effect.raceFirst(stop, Effect.as(Effect.sleep(timeout * 1000), "timed out" as const))
    const outcome = Effect.raceFirst(Effect.as(this.#waitForEnd(), undefined), stop)
    return Effect.flatMap(outcome, (stopped) => (stopped ? this.#stop(stopped) : Effect.void))
  }

  finish(): void {
    this.output.close()
    this.#update({ running: false })
    this.#exited.unsafeOpen()
    this.#ended.unsafeOpen()
  }

  #waitForEnd(): Effect.Effect<void> {
    return Effect.flatMap(this.#process.exit, ({ survivors, ...exit }) => {
      this.#update({ exit })
      // With no survivors, the caller is woken in `finish`, so that it sees the job as ended.
      return survivors ? Effect.zipRight(this.#exited.open, this.#process.gone) : Effect.void
    })
  }

  #stop(stopped: NonNullable<JobRecord["stopped"]>): Effect.Effect<void> {
    return Effect.gen(this, function* () {
      const unkillable = yield* this.#process.kill
      if (unkillable.length > 0) this.#update({ stopped, unkillable })
      else this.#update({ stopped, exit: yield* this.#process.exit })
    })
  }

  #update(change: Partial<JobRecord>): void {
    this.#record = { ...this.#record, ...change }
  }
}
