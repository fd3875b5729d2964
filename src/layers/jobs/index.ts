/** Supervises commands: each runs in a fiber of the registry, which ends with the command or kills it. */
import { randomBytes } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { head } from "../../domain/text/clip.ts"
import {
  type Job,
  JobNotFound,
  JobRegistry,
  type JobRequest,
  type JobState,
  JobsPiledUp,
  TooManyJobs,
} from "../../services/jobs.ts"
import { Scratch } from "../../services/scratch.ts"
import { Settings } from "../../services/settings.ts"
import { type ShellProcess, ShellService } from "../../services/shell.ts"
import { OutputLog } from "./output-log.ts"
import { Spool } from "./spool.ts"

/** Any command may become a job, and none is killed for that. This far past the limit, no new one starts. */
const MAX_OVERFLOW = 200
const MAX_FINISHED = 500
const FINISHED_LIFETIME_MS = 8 * 3_600_000
const LISTED_CHARACTERS = 2000

type Stop = NonNullable<JobState["stopped"]>

/** Follows the process to its end, reporting each change of state. */
const supervise = (
  process: ShellProcess,
  stop: Effect.Effect<Stop>,
  update: (change: Partial<JobState>) => void,
  leftSurvivors: Effect.Effect<unknown>,
): Effect.Effect<void> => {
  const byItself = Effect.flatMap(process.exit, ({ survivors, ...exit }) => {
    update({ exit })
    return Effect.as(survivors ? Effect.zipRight(leftSurvivors, process.gone) : Effect.void, undefined)
  })
  return Effect.flatMap(Effect.raceFirst(byItself, stop), (stopped) =>
    stopped === undefined
      ? Effect.void
      : Effect.gen(function* () {
          const unkillable = yield* process.kill
          update(unkillable.length > 0 ? { stopped, unkillable } : { stopped, exit: yield* process.exit })
        }),
  )
}

export const JobRegistryLive: Layer.Layer<JobRegistry, never, ShellService | Scratch | Settings> = Layer.scoped(
  JobRegistry,
  Effect.gen(function* () {
    const shell = yield* ShellService
    const scratch = yield* Scratch
    const { maxJobs } = yield* Settings
    const clock = yield* Effect.clock
    // An id from before a restart, or from another server, must not name one of these jobs.
    const prefix = `j${randomBytes(4).toString("hex")}`
    let serial = 0
    const running = new Set<Job>()
    const listed = new Map<string, Job>()
    const kept = new WeakSet<Job>()
    /** When each listed job ended, oldest first. */
    const finished = new Map<string, number>()
    let reserved = 0

    yield* Effect.addFinalizer(() => Effect.forEach([...running], (job) => job.kill, { concurrency: "unbounded" }))

    const forget = (id: string): void => {
      listed.delete(id)
      finished.delete(id)
    }

    const prune = (): void => {
      const expired = clock.unsafeCurrentTimeMillis() - FINISHED_LIFETIME_MS
      for (const [id, endedAt] of finished) {
        if (endedAt > expired && finished.size <= MAX_FINISHED) break
        forget(id)
      }
    }

    const noteEnd = (job: Job): void => {
      if (listed.has(job.id) && !job.state().running) finished.set(job.id, clock.unsafeCurrentTimeMillis())
      prune()
    }

    const launch = Effect.fnUntraced(function* (request: JobRequest) {
      const id = `${prefix}-${++serial}`
      const output = new OutputLog(new Spool(() => scratch.unsafeFile("output.log")))
      const scope = yield* Scope.make()
      const process = yield* shell.spawn({ ...request, onOutput: output.write }).pipe(
        Scope.extend(scope),
        Effect.onError(() => Scope.close(scope, Exit.void)),
      )
      const [exited, ended] = [Effect.unsafeMakeLatch(), Effect.unsafeMakeLatch()]
      const killed = yield* Deferred.make<Stop>()
      let state: JobState = { running: true }
      const update = (change: Partial<JobState>): void => {
        state = { ...state, ...change }
      }
      const job: Job = {
        id,
        // A slice would keep the whole of a large command in memory.
        request: { ...request, command: Buffer.from(head(request.command, LISTED_CHARACTERS)).toString() },
        startedAt: yield* Clock.currentTimeMillis,
        output,
        state: () => state,
        exited: exited.await,
        ended: ended.await,
        kill: Effect.zipRight(Deferred.succeed(killed, "killed"), ended.await),
        type: process.type,
      }
      running.add(job)
      if (request.background) listed.set(id, job)

      const stop = request.timeout
        ? Effect.timeoutTo(killed, {
            duration: request.timeout * 1000,
            onSuccess: (why): Stop => why,
            onTimeout: (): Stop => "timed out",
          })
        : Deferred.await(killed)
      const finish = Effect.sync(() => {
        output.close()
        update({ running: false })
        running.delete(job)
        noteEnd(job)
        exited.unsafeOpen()
        ended.unsafeOpen()
      })
      yield* supervise(process, stop, update, exited.open).pipe(
        Effect.ensuring(Scope.close(scope, Exit.void)),
        Effect.ensuring(finish),
        Effect.interruptible,
        Effect.forkDaemon,
      )
      return job
    })

    const admit = (request: JobRequest): ReturnType<JobRegistry["Type"]["start"]> =>
      Effect.suspend((): ReturnType<JobRegistry["Type"]["start"]> => {
        const count = listed.size - finished.size
        if (count >= maxJobs + MAX_OVERFLOW) return new JobsPiledUp({ count })
        if (!request.background) return launch(request)
        if (count + reserved >= maxJobs) return new TooManyJobs({ limit: maxJobs })
        reserved++
        return Effect.ensuring(
          launch(request),
          Effect.sync(() => reserved--),
        )
      })

    const abandon = (job: Job): Effect.Effect<void> =>
      kept.has(job) ? Effect.void : Effect.map(job.state().running ? job.kill : Effect.void, () => forget(job.id))

    return {
      start: (request) => Effect.acquireRelease(admit(request), abandon),
      keep: (job) =>
        Effect.sync(() => {
          kept.add(job)
          listed.set(job.id, job)
          noteEnd(job)
        }),
      get: (id) =>
        Effect.suspend(() => {
          prune()
          const job = listed.get(id)
          return job ? Effect.succeed(job) : new JobNotFound({ id })
        }),
      list: Effect.sync(() => {
        prune()
        return [...listed.values()]
      }),
    }
  }),
)
