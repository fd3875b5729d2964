/** The live JobRegistry: limits how many jobs run, lists them, and forgets them some time after their end. */
import { randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import { Call } from "../../services/call.ts"
import { type Job, JobNotFound, JobRegistry, type JobRequest, TooManyJobs } from "../../services/jobs.ts"
import { Scratch } from "../../services/scratch.ts"
import { Settings } from "../../services/settings.ts"
import { ShellService } from "../../services/shell.ts"
import { makeLiveJob } from "./live-job.ts"
import { OutputLog } from "./output-log.ts"
import { Spool } from "./spool.ts"

/** Any command may become a job, and none is killed for that. This far past the limit, no new one starts. */
const MAX_OVERFLOW = 200
const MAX_FINISHED = 500
const FINISHED_LIFETIME_MS = 8 * 3_600_000

const makeRegistry = Effect.gen(function* () {
  const shell = yield* ShellService
  const scratch = yield* Scratch
  const { maxJobs } = yield* Settings
  const clock = yield* Effect.clock
  // An id from before a restart, or from another server, must not name one of these jobs.
  const prefix = `j${randomBytes(4).toString("hex")}`
  let serial = 0
  /** Foreground commands too. */
  const running = new Set<Job>()
  const listed = new Map<string, Job>()
  const keyIds = new WeakMap<Job, string | undefined>()
  const kept = new WeakSet<Job>()
  /** When each listed job ended, oldest first. */
  const endTimes = new Map<string, number>()
  /** Background jobs start one at a time, so that two cannot take the last slot. */
  const backgroundStart = yield* Effect.makeSemaphore(1)

  yield* Effect.addFinalizer(() => Effect.forEach([...running], (job) => job.kill, { concurrency: "unbounded" }))

  const forget = (id: string): void => {
    listed.delete(id)
    endTimes.delete(id)
  }

  const forgetOldJobs = (): void => {
    const cutoff = clock.unsafeCurrentTimeMillis() - FINISHED_LIFETIME_MS
    for (const [id, endedAt] of endTimes) {
      if (endedAt > cutoff && endTimes.size <= MAX_FINISHED) break
      forget(id)
    }
  }

  const onEnd = (job: Job): void => {
    const { id } = job.record()
    running.delete(job)
    if (listed.has(id)) endTimes.set(id, clock.unsafeCurrentTimeMillis())
    forgetOldJobs()
  }

  const launch = Effect.fnUntraced(function* (request: JobRequest) {
    const count = listed.size - endTimes.size
    if (count >= maxJobs + MAX_OVERFLOW) return yield* new TooManyJobs({ limit: maxJobs, count })
    if (request.background && count >= maxJobs) return yield* new TooManyJobs({ limit: maxJobs })
    const id = `${prefix}-${++serial}`
    const output = new OutputLog(new Spool(() => scratch.unsafeFile("output.log")))
    const scope = yield* Scope.make()
    const closeScope = Scope.close(scope, Exit.void)
    const process = yield* shell.spawn({ ...request, onOutput: output.write }).pipe(
      Scope.extend(scope),
      Effect.onError(() => closeScope),
    )
    const job = makeLiveJob({ id, request, startedAt: clock.unsafeCurrentTimeMillis(), running: true }, process, output)
    running.add(job)
    keyIds.set(job, Option.getOrUndefined(yield* Effect.serviceOption(Call))?.keyId)
    if (request.background) listed.set(id, job)
    const finish = Effect.sync(() => {
      onEnd(job)
      job.finish()
    })
    yield* job.supervise.pipe(
      Effect.ensuring(closeScope),
      Effect.ensuring(finish),
      Effect.interruptible,
      Effect.forkDaemon,
    )
    return job
  })

  const killUnlessKept = (job: Job): Effect.Effect<void> =>
    kept.has(job) ? Effect.void : Effect.map(job.kill, () => forget(job.record().id))

  return JobRegistry.of({
    start: (request) => {
      const started = request.background ? backgroundStart.withPermits(1)(launch(request)) : launch(request)
      return Effect.acquireRelease(started, killUnlessKept)
    },
    keep: (job) =>
      Effect.sync(() => {
        kept.add(job)
        listed.set(job.record().id, job)
        if (!job.record().running) onEnd(job)
      }),
    get: (id) =>
      Effect.suspend(() => {
        forgetOldJobs()
        const job = listed.get(id)
        return job ? Effect.succeed(job) : new JobNotFound({ id })
      }),
    findByKey: (keyId) => Effect.sync(() => [...listed.values()].findLast((job) => keyIds.get(job) === keyId)),
    list: Effect.sync(() => {
      forgetOldJobs()
      return [...listed.values()]
    }),
  })
})

export const JobRegistryLive: Layer.Layer<JobRegistry, never, ShellService | Scratch | Settings> = Layer.scoped(
  JobRegistry,
  makeRegistry,
)
