/** Runs one job: a fiber follows its process to the end, or kills it, and keeps its record up to date. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { head } from "../../domain/text/clip.ts"
import type { Job, JobRecord, JobRequest } from "../../services/jobs.ts"
import type { CannotStart, ShellProcess, ShellService } from "../../services/shell.ts"
import type { OutputLog } from "./output-log.ts"

const MAX_RECORDED_COMMAND = 2000

/** Copies the start of the command: a slice would keep the whole of a large one in memory. */
const withShortCommand = (request: JobRequest): JobRequest => ({
  ...request,
  command: Buffer.from(head(request.command, MAX_RECORDED_COMMAND)).toString(),
})

class LiveJob implements Job {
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

  constructor(record: JobRecord, process: ShellProcess, output: OutputLog) {
    this.#record = record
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

  finish(onEnd: (job: Job) => void): void {
    this.output.close()
    this.#update({ running: false })
    onEnd(this)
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

export interface RunOptions {
  readonly id: string
  readonly request: JobRequest
  readonly output: OutputLog
  readonly onStart: (job: Job) => void
  /** Called before anyone who waits for the job is woken. */
  readonly onEnd: (job: Job) => void
}

export const runJob = Effect.fnUntraced(function* (
  shell: ShellService["Type"],
  { id, request, output, onStart, onEnd }: RunOptions,
): Effect.fn.Return<Job, CannotStart> {
  const scope = yield* Scope.make()
  const closeScope = Scope.close(scope, Exit.void)
  const process = yield* shell.spawn({ ...request, onOutput: output.write }).pipe(
    Scope.extend(scope),
    Effect.onError(() => closeScope),
  )
  const record = { id, request: withShortCommand(request), startedAt: yield* Clock.currentTimeMillis, running: true }
  const job = new LiveJob(record, process, output)
  onStart(job)
  yield* job
    .supervise()
    .pipe(
      Effect.ensuring(closeScope),
      Effect.ensuring(Effect.sync(() => job.finish(onEnd))),
      Effect.interruptible,
      Effect.forkDaemon,
    )
  return job
})
