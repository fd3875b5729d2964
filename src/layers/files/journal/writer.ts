/** This server's folder in the journal. It is taken on first need, and lends each change a slot. */
import { dirname, join } from "node:path"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { LineFile, outcomesName, RESERVED_BYTES, SLOT } from "./format.ts"
import { awaitIn, dropOldOutcomes, noteGap, OUTCOMES_OPEN_MS, type Store, type Stored, tidy, tryIn } from "./store.ts"

const MAX_FREE_SLOTS = 8

interface Run {
  readonly folder: string
  readonly scope: Scope.CloseableScope
  readonly freeSlots: Array<LineFile>
  outcomes?: { readonly lines: LineFile; readonly time: number }
}

export class Writer {
  readonly store: Store
  readonly #scope: Scope.Scope
  readonly #opening = Effect.unsafeMakeSemaphore(1)
  #run: Run | undefined
  #fileCount = 0

  constructor(store: Store, scope: Scope.Scope) {
    this.store = store
    this.#scope = scope
  }

  /** For a keyed change, there is then also a file for its outcome. */
  takeSlot(isKeyed: boolean): Stored<LineFile> {
    return Effect.flatMap(Clock.currentTimeMillis, (now) => {
      const run = this.#run
      const isReady = run && this.store.files.exists(run.folder) && !(isKeyed && this.#needsOutcomes(run, now))
      const slot = isReady ? run.freeSlots.pop() : undefined
      if (slot) return Effect.succeed(slot)
      return Effect.uninterruptible(this.#opening.withPermits(1)(this.#openSlot(isKeyed, now)))
    })
  }

  /** Stores the outcome, if there is one, and then forgets the change. */
  giveBack(slot: LineFile, outcome: string | undefined): Stored {
    const { store } = this
    const run = this.#run
    // A command has removed the data folder during the change.
    if (run?.folder !== dirname(slot.file.path)) return tryIn(store, () => slot.file.close())
    return tryIn(store, () => {
      if (outcome) run.outcomes?.lines.append([outcome])
      slot.clear()
      if (run.freeSlots.length < MAX_FREE_SLOTS) return void run.freeSlots.push(slot)
      store.files.remove(slot.file.path)
      slot.file.close()
    })
  }

  #needsOutcomes({ outcomes }: Run, now: number): boolean {
    return !outcomes || outcomes.lines.isFull || now - outcomes.time > OUTCOMES_OPEN_MS
  }

  #openSlot(isKeyed: boolean, now: number): Stored<LineFile> {
    return Effect.gen(this, function* () {
      const run = this.#run && this.store.files.exists(this.#run.folder) ? this.#run : yield* this.#openRun()
      if (isKeyed && this.#needsOutcomes(run, now)) yield* this.#openOutcomes(run, now)
      return run.freeSlots.pop() ?? (yield* this.#createFile(run, `${SLOT}${this.#fileCount++}`))
    })
  }

  #openRun(): Stored<Run> {
    return Effect.gen(this, function* () {
      const removed = this.#run
      if (removed) yield* Scope.close(removed.scope, Exit.void)
      const scope = yield* Scope.fork(this.#scope, ExecutionStrategy.sequential)
      const folder = yield* Scope.extend(this.store.data.create("journal"), scope).pipe(
        Effect.tapError(() => Scope.close(scope, Exit.void)),
      )
      const run: Run = { folder, scope, freeSlots: [] }
      yield* Scope.addFinalizer(scope, this.#closeRun(run))
      this.#run = run
      if (removed?.outcomes) yield* noteGap(this.store)
      yield* this.#tidyOthers()
      return run
    })
  }

  #closeRun(run: Run): Effect.Effect<void> {
    return Effect.suspend(() => {
      this.#run = undefined
      for (const lines of [...run.freeSlots, run.outcomes?.lines]) lines?.file.close()
      return tidy(this.store, run.folder)
    })
  }

  /** The file is synced once, so that after a power cut its name shows that outcomes may be lost. */
  #openOutcomes(run: Run, time: number): Stored {
    return Effect.gen(this, function* () {
      const { store } = this
      const lines = yield* this.#createFile(run, outcomesName(time, store.files.bootId(), `${this.#fileCount++}`))
      const old = run.outcomes
      yield* Effect.ignoreLogged(awaitIn(store, () => lines.file.sync()))
      run.outcomes = { lines, time }
      if (!old) return
      old.lines.file.close()
      yield* Effect.ignoreLogged(dropOldOutcomes(store, run.folder))
      yield* this.#tidyOthers()
    })
  }

  #createFile({ folder }: Run, name: string): Stored<LineFile> {
    const { files, data } = this.store
    return tryIn(this.store, () => {
      const file = files.open(join(folder, name), "create", [folder, dirname(folder), data.root])
      try {
        file.write(Buffer.alloc(RESERVED_BYTES), 0)
        return new LineFile(file)
      } catch (error) {
        file.close()
        files.remove(file.path)
        throw error
      }
    })
  }

  #tidyOthers(): Effect.Effect<void> {
    return this.store.data.adopt("journal").pipe(
      Effect.flatMap((folders) => Effect.forEach(folders, (folder) => tidy(this.store, folder))),
      Effect.scoped,
      Effect.ignoreLogged,
    )
  }
}
