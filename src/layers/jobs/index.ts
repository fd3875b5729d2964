/** The live JobRegistry: starts commands within the limits, and takes over the jobs of servers that have gone. */
import { randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import { head } from "../../domain/text/clip.ts"
import { Call } from "../../services/call.ts"
import { type Job, JobNotFound, JobRegistry, type JobRequest, TooManyJobs } from "../../services/jobs.ts"
import type { Scratch } from "../../services/scratch.ts"
import { Settings } from "../../services/settings.ts"
import { ShellService } from "../../services/shell.ts"
import { makeLiveJob } from "./live-job.ts"
import type { StoredJob } from "./run-folder.ts"
import { makeStore, type Slot } from "./store.ts"
import { StoredOutput } from "./stored-output.ts"
import { type Entry, JobTable } from "./table.ts"

/** Any command may become a job, and none is killed for that. This far past the limit, no new one starts. */
const MAX_OVERFLOW = 200
const MAX_RECORDED_TEXT = 2000

/** A copy: a slice would keep the whole of a large text in memory. */
const recorded = (text: string): string => Buffer.from(head(text, MAX_RECORDED_TEXT)).toString()

const isListed = ({ keptFor }: Entry): boolean => keptFor === "list"

const makeRegistry = Effect.gen(function* () {
  const shell = yield* ShellService
  const { maxJobs, readOnly } = yield* Settings
  const clock = yield* Effect.clock
  const store = yield* makeStore
  const table = new JobTable(clock)
  // An id from before a restart, or from another server, must not name one of these jobs.
  const prefix = `j${randomBytes(4).toString("hex")}`
  let serial = 0
  const outlivesCall = new WeakSet<Job>()
  /** Background jobs start one at a time, so that two cannot take the last slot. */
  const backgroundStart = yield* Effect.makeSemaphore(1)
  const storeLock = yield* Effect.makeSemaphore(1)

  const stopAll = Effect.suspend(() =>
    Effect.forEach([...table.running], ({ job }) => job.stop("server stopped"), { concurrency: "unbounded" }),
  )
  yield* Effect.addFinalizer(() => stopAll)

  /** `scope` holds the job's process. */
  const follow = (entry: Entry, scope: Scope.CloseableScope): Effect.Effect<unknown> => {
    table.add(entry)
    return entry.job.supervise.pipe(
      Effect.ensuring(Scope.close(scope, Exit.void)),
      Effect.ensuring(Effect.sync(() => table.finish(entry))),
      Effect.interruptible,
      Effect.forkDaemon,
    )
  }

  /** A command that was cut off is listed, whether or not it had become a job. */
  const resume = Effect.fnUntraced(function* (stored: StoredJob, slot: Slot) {
    const { identity, received = 0, keyId } = stored
    const output = new StoredOutput(slot, { ...stored, keptFor: "list" })
    const scope = yield* Scope.make()
    const finding = identity && shell.reattach?.({ identity, received, onOutput: output.writeLater })
    const process = finding && (yield* Scope.extend(finding, scope))
    const job = makeLiveJob(process ? stored.record : { ...stored.record, stopped: "died" }, process, output.log)
    yield* follow({ job, output, slot, keyId, keptFor: "list", endedAt: undefined }, scope)
    if (!process) yield* job.ended
  })

  const restoreFinished = (stored: StoredJob, slot: Slot): void => {
    const { record, keyId, keptFor, endedAt } = stored
    const output = new StoredOutput(slot, stored)
    const entry = { job: makeLiveJob(record, undefined, output.log), output, slot, keyId, keptFor, endedAt }
    table.add(entry)
    table.finish(entry)
  }

  /** A read-only server could not kill a job, so it leaves them all to the next one that can. */
  const adopt = Effect.gen(function* () {
    if (readOnly) return
    const found = (yield* store.adopt).toSorted(([a], [b]) => (a.endedAt ?? 0) - (b.endedAt ?? 0))
    for (const [stored, slot] of found) if (!stored.record.running) restoreFinished(stored, slot)
    const cutOff = found.filter(([{ record }]) => record.running)
    yield* Effect.forEach(cutOff, ([stored, slot]) => resume(stored, slot), { concurrency: "unbounded" })
  }).pipe(Effect.uninterruptible, storeLock.withPermits(1))
  // Now, so that timeouts hold with no call. Later too, since a server beside this one may have died meanwhile.
  yield* Effect.forkScoped(adopt)

  const openStore = Effect.zipRight(adopt, storeLock.withPermits(1)(Effect.unless(store.open, store.isOpen)))

  const launch = Effect.fnUntraced(function* (request: JobRequest) {
    if (!store.isOpen()) yield* openStore
    const count = [...table.running].filter(isListed).length
    if (count >= maxJobs + MAX_OVERFLOW) return yield* new TooManyJobs({ limit: maxJobs, count })
    if (request.background && count >= maxJobs) return yield* new TooManyJobs({ limit: maxJobs })
    const { command, description } = request
    const record = {
      id: `${prefix}-${++serial}`,
      request: { ...request, command: recorded(command), description: description && recorded(description) },
      startedAt: clock.unsafeCurrentTimeMillis(),
      running: true,
    }
    const keyId = Option.getOrUndefined(yield* Effect.serviceOption(Call))?.keyId
    const keptFor = request.background ? "list" : keyId === undefined ? undefined : "key"
    const stored: StoredJob = { record, keyId, keptFor }
    const slot = yield* store.add(stored)
    const output = new StoredOutput(slot, stored)
    const scope = yield* Scope.make()
    const process = yield* shell
      .spawn({ ...request, onOutput: output.write, onIdentity: (identity) => slot.save({ identity }) })
      .pipe(
        Scope.extend(scope),
        Effect.onError(() => Effect.map(Scope.close(scope, Exit.void), slot.remove)),
      )
    const job = makeLiveJob({ ...record, startedAt: clock.unsafeCurrentTimeMillis() }, process, output.log)
    const entry: Entry = { job, output, slot, keyId, keptFor, endedAt: undefined }
    yield* follow(entry, scope)
    return entry
  })

  const release = Effect.fnUntraced(function* (entry: Entry) {
    if (outlivesCall.has(entry.job)) return
    // Only a stop of the server cuts a keyed call short.
    yield* entry.job.stop(entry.keyId === undefined ? "killed" : "server stopped")
    if (entry.job.record().stopped === "server stopped") table.keep(entry, "list")
    else if (entry.output.log.spool.isPublished) table.keep(entry, "log")
    else if (entry.keyId === undefined) table.forget(entry)
    else if (entry.keptFor !== "key") table.keep(entry, "key")
  })

  const listedJob = (id: string): Job | undefined => {
    const entry = table.get(id)
    return entry && isListed(entry) ? entry.job : undefined
  }

  return JobRegistry.of({
    start: (request) => {
      const started = request.background ? backgroundStart.withPermits(1)(launch(request)) : launch(request)
      return Effect.map(Effect.acquireRelease(started, release), ({ job }) => job)
    },
    keep: (job) =>
      Effect.sync(() => {
        outlivesCall.add(job)
        const entry = table.get(job.record().id)
        if (entry) table.keep(entry, "list")
      }),
    get: Effect.fnUntraced(function* (id) {
      if (!listedJob(id)) yield* adopt
      return listedJob(id) ?? (yield* new JobNotFound({ id }))
    }),
    findByKey: (keyId) =>
      Effect.map(adopt, () => {
        const entry = table.filter((other) => other.keyId === keyId).at(-1)
        if (entry) table.keep(entry, "list")
        return entry?.job
      }),
    list: Effect.map(adopt, () => table.filter(isListed).map(({ job }) => job)),
  })
})

/** Jobs outlast the server if a `DataFolder` is provided too. */
export const JobRegistryLive: Layer.Layer<JobRegistry, never, ShellService | Scratch | Settings> = Layer.scoped(
  JobRegistry,
  makeRegistry,
)
