/** One history in its folder: the record, the steps, and the copies that they need. Run one method at a time. */
import { join } from "node:path"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Work } from "../../domain/text/work.ts"
import type { FileState, PathChange, Step } from "../../domain/undo/steps.ts"
import { ContentStore, isReadError } from "../../platform/content-store.ts"
import { lstatOf, statOf } from "../../platform/stat.ts"
import { which } from "../../platform/which.ts"
import { nextTurn } from "../../services/call.ts"
import { DataFolder } from "../../services/data-folder.ts"
import { FileTree, type FolderWatcher } from "../../services/file-tree.ts"
import { runWork } from "../../services/run-work.ts"
import { Search } from "../../services/search.ts"
import { Settings } from "../../services/settings.ts"
import { fileStamp } from "../file-tree/stamp.ts"
import { Arrivals } from "./arrivals.ts"
import type { Claim } from "./claim.ts"
import { Copier } from "./copier.ts"
import type { UndoLimits } from "./limits.ts"
import { Loans } from "./loans.ts"
import { Log, logIn } from "./log.ts"
import { type Folder, WorkspaceRecord } from "./record.ts"
import { bytesOf, excessSteps, filesBefore } from "./retention.ts"
import { Rules } from "./rules.ts"
import { Scanner } from "./scanner.ts"

export type SessionNeeds = Settings | DataFolder | FileTree | Search

/** The kernel's own trees, in case the workspace is `/`. */
const SYSTEM_FOLDERS: ReadonlyArray<string> = ["/proc", "/sys", "/dev"]
/** The log is rewritten when it has grown by this much, and by as much as the record takes. */
const MIN_LOG_GROWTH = 2 ** 22
const RECORD_BYTES_PER_ENTRY = 200
/** Lets the first calls through before the copying of borrowed content starts. */
const COPY_DELAY_MS = 200

const isDiskFull = (error: unknown): boolean =>
  ["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException | undefined)?.code ?? "")

export interface Recorded {
  readonly step: Step | undefined
  /** The error that kept something from being stored. */
  readonly failure: unknown
}

interface SessionOptions {
  readonly folder: string
  readonly limits: UndoLimits
  readonly nextStep: number
  readonly committing: ReadonlySet<Claim>
}

interface Services {
  readonly settings: Settings["Type"]
  readonly dataRoot: string
  readonly search: Search["Type"]
  readonly watcher: FolderWatcher<Folder>
}

export class Session {
  readonly folder: string
  readonly record: WorkspaceRecord
  readonly log: Log
  readonly store: ContentStore
  readonly loans: Loans
  private readonly limits: UndoLimits
  private readonly copier: Copier
  private readonly arrivals: Arrivals
  private readonly scanner: Scanner
  private readonly saving = Effect.unsafeMakeSemaphore(1).withPermits(1)

  private constructor({ folder, limits, nextStep, committing }: SessionOptions, services: Services) {
    const { workdir: root, env } = services.settings
    const record = new WorkspaceRecord(root)
    const store = new ContentStore(join(folder, "content"))
    const git = (): string | undefined => which("git", env)
    const loans = new Loans({
      store,
      root,
      env,
      git,
      scratch: join(folder, "git"),
      minIndexBytes: limits.borrowFromIndexBytes,
    })
    this.folder = folder
    this.limits = limits
    this.record = record
    this.store = store
    this.loans = loans
    this.log = new Log(folder, record, nextStep)
    this.copier = new Copier(record, store, loans, limits)
    this.arrivals = new Arrivals(record)
    this.scanner = new Scanner({
      arrivals: this.arrivals,
      record,
      committing,
      copier: this.copier,
      watcher: services.watcher,
      rules: new Rules(root, services.search, (repository) => loans.open(repository)),
      offLimits: [services.dataRoot, ...SYSTEM_FOLDERS],
      maxEntries: limits.entries,
    })
  }

  static *open(options: SessionOptions): Effect.fn.Return<Session, never, SessionNeeds | Scope.Scope> {
    const session = new Session(options, {
      settings: yield* Settings,
      dataRoot: (yield* DataFolder).root,
      search: yield* Search,
      watcher: yield* (yield* FileTree).watcher<Folder>(),
    })
    yield* session.start()
    return session
  }

  /** A command may have removed the data folder. */
  isOnDisk(): boolean {
    return statOf(logIn(this.folder)) !== undefined
  }

  isCurrent(): boolean {
    return this.scanner.isCurrent() && !this.log.isBehind && this.isOnDisk()
  }

  /** Makes a step of all that has changed. */
  update(by: string): Effect.Effect<Recorded> {
    return this.recordStep(by, () => this.scanner.update())
  }

  /** Makes a step of the changes to the claimed paths, and covers them from now on. */
  cover(claim: Claim, by: string): Effect.Effect<Recorded> {
    return this.recordStep(by, () => this.scanner.cover(claim))
  }

  /** Drops the older half of the steps. False if there are none. */
  dropSome(): Effect.Effect<boolean> {
    return Effect.suspend(() => {
      const count = Math.ceil(this.log.steps.length / 2)
      return count === 0 ? Effect.succeed(false) : Effect.as(this.drop(count), true)
    })
  }

  private *start(): Effect.fn.Return<void, never, Scope.Scope> {
    const { log, loans, record, scanner } = this
    const { isWhole, borrowedFrom } = yield* runWork(log.load())
    loans.sources = borrowedFrom
    if (isWhole || log.steps.length > 0) record.unsaved = new Set()
    yield* isWhole ? scanner.update() : loans.during(scanner.update(true))
    record.unsaved ??= new Set()
    const isBorrowing = loans.sources.length > 0
    // Saving a large record takes longer than the scan, so it too is left to the background.
    if (!isWhole && !isBorrowing) log.isBehind = true
    yield* this.recordStep("a writer while no server recorded", () => scanner.update())
    if (isBorrowing) yield* Effect.forkScoped(this.endLoans(isWhole))
  }

  private recordStep(by: string, scan: () => Effect.fn.Return<void>): Effect.Effect<Recorded> {
    return Effect.gen(this, function* () {
      const { copier, record, log } = this
      do {
        copier.failure = undefined
        yield* scan()
      } while (this.canMakeRoom() && (yield* this.dropSome()))

      const changes = this.arrivals.mark(record.takeChanges())
      const time = yield* Clock.currentTimeMillis
      const step = changes.length > 0 ? { number: log.nextStep++, time, by, changes } : undefined
      const logError = yield* errorOf(runWork(log.append(step, this.loans.sources)))
      const fetchError = yield* errorOf(this.fetchBorrowed(changes))
      const excess = step ? excessSteps(log.steps, this.limits, time) : 0
      if (excess > 0) yield* this.drop(excess)
      const isLong = log.growth > Math.max(MIN_LOG_GROWTH, record.count * RECORD_BYTES_PER_ENTRY)
      const saveError = log.isBehind || isLong ? yield* errorOf(this.saving(runWork(log.rewrite()))) : logError
      return { step, failure: this.storeError() ?? fetchError ?? saveError }
    })
  }

  /** No steps are given up for a file that would not fit even then. */
  private canMakeRoom(): boolean {
    const { failure } = this.copier
    if (!failure || !isDiskFull(failure.error)) return false
    return failure.size <= this.store.freeBytes() + this.log.steps.reduce((sum, step) => sum + bytesOf(step), 0)
  }

  private storeError(): unknown {
    return this.copier.failure?.error
  }

  private fetchBorrowed(changes: ReadonlyArray<PathChange>): Effect.Effect<void> {
    return this.loans.sources.length === 0 ? Effect.void : Effect.gen(() => this.loans.fetch(filesBefore(changes)))
  }

  /** The copies go first, since on a full disk the new log needs their room. */
  private drop(count: number): Effect.Effect<void> {
    return Effect.gen(this, function* () {
      this.log.steps = this.log.steps.slice(count)
      yield* errorOf(runWork(this.store.keepOnly(yield* runWork(this.hashesInUse()))))
      yield* errorOf(this.saving(runWork(this.log.rewrite())))
    })
  }

  private *hashesInUse(): Work<Set<string>> {
    const hashes = new Set<string>()
    for (const files of [this.record.files(), ...this.log.steps.map(({ changes }) => filesBefore(changes))]) {
      for (const { hash } of files) {
        hashes.add(hash)
        yield
      }
    }
    return hashes
  }

  /** Copies the borrowed files from the workspace, one in each turn. It runs beside the other methods. */
  private endLoans(isSaved: boolean): Effect.Effect<void> {
    return Effect.gen(this, function* () {
      if (!isSaved) yield* this.saving(runWork(this.log.saveRecord()))
      const changed: Array<FileState> = this.log.steps.flatMap(({ changes }) => filesBefore(changes))
      for (const [path, state] of this.record.states()) {
        if (state.kind !== "file") continue
        if (!this.store.has(state) && !(yield* runWork(this.copyBorrowed(path, state)))) changed.push(state)
        yield* nextTurn
      }
      // The record may have let go of a file whose step is still being made.
      const open = [...this.record.filesOfOpenChanges()]
      yield* this.loans.fetch([...changed, ...open, ...this.log.steps.flatMap(({ changes }) => filesBefore(changes))])
      this.loans.sources = []
    }).pipe(
      Effect.catchAllDefect((error) => Effect.logWarning(`undo goes on using git's objects: ${String(error)}`)),
      Effect.delay(COPY_DELAY_MS),
      Effect.interruptible,
    )
  }

  /** False if the file is no longer as it was borrowed. */
  private *copyBorrowed(path: string, state: FileState): Work<boolean> {
    try {
      const content = yield* this.store.addFile(path, state.size)
      if (!content || content.hash === state.hash) return content !== undefined
      const stats = lstatOf(path)
      if (!stats || fileStamp(stats) !== state.stamp) return false
      // Git converted the file, by a setting that is gone.
      this.record.correct(path, state, { ...state, ...content })
      return true
    } catch (error) {
      if (isReadError(error, path)) return false
      throw error
    }
  }
}

/** What the platform's functions threw, if anything. */
const errorOf = (work: Effect.Effect<unknown>): Effect.Effect<unknown> =>
  Effect.catchAllDefect(Effect.as(work, undefined), Effect.succeed)
