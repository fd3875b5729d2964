/** Keeps jobs' records and logs in the data folder. A failure here never stops a command: it only goes unrecorded. */
import * as Effect from "effect/Effect"
import { sequential } from "effect/ExecutionStrategy"
import * as Option from "effect/Option"
import * as Scope from "effect/Scope"
import { removeFolder } from "../../platform/data-root.ts"
import { statOf } from "../../platform/stat.ts"
import { DataFolder } from "../../services/data-folder.ts"
import { Scratch, type ScratchFile } from "../../services/scratch.ts"
import { makeQuota } from "../scratch/quota.ts"
import { type JobChange, RunFolder, type StoredJob } from "./run-folder.ts"

export const FINISHED_HOURS = 8
const MAX_LOG_BYTES = 512 * 2 ** 20

/** One job's place in the store. */
export interface Slot {
  /** False if the disk did not take it. */
  readonly save: (change: JobChange) => boolean
  /** The job's log, which may exist already. Throws if it has no place. */
  readonly logFile: () => ScratchFile
  /** For a job that has ended. */
  readonly remove: () => void
}

export interface Store {
  /** Takes over the jobs of servers that have gone. */
  readonly adopt: Effect.Effect<ReadonlyArray<readonly [StoredJob, Slot]>>
  /** Whether new jobs have a folder. If not, `open` tries to make one. */
  readonly isOpen: () => boolean
  readonly open: Effect.Effect<void>
  /** With a key, the record is written at once, and older data gives way to it. */
  readonly add: (job: StoredJob) => Effect.Effect<Slot>
}

const closeFolder = (folder: RunFolder): Effect.Effect<void> =>
  Effect.suspend(() => {
    folder.compact()
    return folder.jobs.size > 0 ? Effect.void : Effect.ignore(Effect.tryPromise(() => removeFolder(folder.path)))
  })

/** Without a DataFolder service nothing outlasts the server, and logs are temporary files. */
export const makeStore: Effect.Effect<Store, never, Scratch | Scope.Scope> = Effect.gen(function* () {
  const data = Option.getOrUndefined(yield* Effect.serviceOption(DataFolder))
  const scratch = yield* Scratch
  const quota = yield* makeQuota({ bytes: MAX_LOG_BYTES, hours: FINISHED_HOURS })
  if (data) yield* data.offerToDrop("jobs", Effect.sync(quota.removeOldest))
  // Made now, so that the locks are freed only after the jobs have ended and the folders are closed.
  const locks = yield* Scope.fork(yield* Effect.scope, sequential)
  const folders = new Set<RunFolder>()
  const folderOf = new Map<string, RunFolder>()
  /** For new jobs. */
  let current: RunFolder | undefined
  yield* Effect.addFinalizer(() => Effect.forEach(folders, closeFolder))

  const slotOf = (id: string): Slot => {
    let log: ScratchFile | undefined
    const logFile = (): ScratchFile => {
      const folder = folderOf.get(id)
      if (!folder || folder.isRemoved) return scratch.unsafeFile("output.log")
      const path = folder.logPath(id)
      log ??= quota.track(path, statOf(path)?.size)
      return log
    }
    const remove = (): void => {
      folderOf.get(id)?.remove(id)
      folderOf.delete(id)
      if (log) quota.remove(log.path)
    }
    return { save: (change) => folderOf.get(id)?.save(id, change) ?? false, logFile, remove }
  }

  const takeOver = (path: string): ReadonlyArray<readonly [StoredJob, Slot]> => {
    const folder = new RunFolder(path)
    folder.load()
    folders.add(folder)
    // Going on in an old folder keeps their number from growing with each restart.
    current ??= folder
    for (const id of folder.jobs.keys()) folderOf.set(id, folder)
    return [...folder.jobs].map(([id, job]) => [job, slotOf(id)])
  }

  const adopt = Effect.gen(function* () {
    const own = new Set([...folders].map(({ path }) => path))
    if (!data || (yield* data.list("jobs")).every((path) => own.has(path))) return []
    return (yield* Scope.extend(data.adopt("jobs"), locks)).flatMap(takeOver)
  }).pipe(Effect.catchAll(({ message }) => Effect.as(Effect.logWarning(`earlier jobs are not listed: ${message}`), [])))

  const moveJobs = (from: RunFolder, to: RunFolder): void => {
    for (const [id, job] of from.jobs) {
      to.add(job)
      folderOf.set(id, to)
    }
    from.close()
    folders.delete(from)
  }

  const open = Effect.gen(function* () {
    if (!data) return
    const folder = new RunFolder(yield* Scope.extend(data.create("jobs"), locks))
    // A command may have removed the data folder. The logs are gone, but the records are still known.
    for (const other of folders) if (other.isRemoved) moveJobs(other, folder)
    if (folder.jobs.size > 0) folder.compact()
    folders.add(folder)
    current = folder
  }).pipe(Effect.catchAll(({ message }) => Effect.logDebug(`a command is not recorded: ${message}`)))

  const isOpen = (): boolean => !data || (current !== undefined && !current.isRemoved)

  const add = (job: StoredJob): Effect.Effect<Slot> =>
    Effect.suspend(() => {
      const slot = slotOf(job.record.id)
      if (!current || !data) return Effect.succeed(slot)
      current.add(job)
      folderOf.set(job.record.id, current)
      const saveNow: Effect.Effect<unknown> = Effect.suspend(() =>
        slot.save({}) ? Effect.void : Effect.whenEffect(saveNow, data.makeRoom),
      )
      return job.keyId ? Effect.as(saveNow, slot) : Effect.succeed(slot)
    })

  return { adopt, isOpen, open, add }
})
