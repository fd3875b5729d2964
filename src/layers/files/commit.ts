/**
 * Carries out a list of changes, all or none. `commit`, at the end of this file, names the phases in order. Nothing
 * that a user can see changes before `applyAll`, so a full disk shows while there is still nothing to undo.
 */
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import { type FileError, FileExists, WrittenTwice } from "../../domain/files/errors.ts"
import type { Change } from "../../services/files.ts"
import type { Io, OpenEntry } from "./entry.ts"
import { during } from "./failure.ts"
import { move, moveAside, remove } from "./name-steps.ts"
import { beginTransaction, rollBack, type Staged, type Transaction } from "./transaction.ts"
import { changeMode, stageCreate, stageReplace, type Write } from "./write-steps.ts"

export type Step = Change | ({ readonly _tag: "Write" } & Write)

/** Fewer than the server allows in all, so that a large patch leaves room for the sync of a small edit. */
const SYNCS_PER_COMMIT = 2

const isTaken = (tx: Transaction, { real, kind }: OpenEntry): boolean => tx.taken.get(real) ?? kind !== "missing"

const stageWrite = (tx: Transaction, write: Write): Effect.Effect<Staged, FileError> => {
  const { entry } = write
  const replaces = isTaken(tx, entry)
  const identity = (replaces && entry.inode) || entry.real
  if (tx.written.has(identity) || tx.taken.get(entry.real)) return new WrittenTwice({ path: entry.path })
  tx.written.add(identity)
  tx.taken.set(entry.real, true)
  return replaces ? stageReplace(tx, write) : stageCreate(tx, write)
}

const stageRemove = (tx: Transaction, entry: OpenEntry, recursive: boolean): Staged => {
  tx.taken.set(entry.real, false)
  return { path: entry.path, apply: remove(tx, entry, recursive) }
}

const stageSetAside = (tx: Transaction, entry: OpenEntry, beside: string): Staged => {
  const waiting = tx.tempFiles.beside(beside)
  // It is the only copy, so it is never removed.
  tx.tempFiles.paths.delete(waiting)
  tx.aside.set(entry.real, waiting)
  tx.taken.set(entry.real, false)
  tx.written.delete(entry.real)
  return { path: entry.path, apply: during("move", entry.path)(moveAside(tx, entry, waiting)) }
}

const stageMove = (tx: Transaction, entry: OpenEntry, to: OpenEntry): Effect.Effect<Staged, FileError> => {
  if (isTaken(tx, to)) return new FileExists({ path: to.path })
  const from = tx.aside.get(entry.real) ?? entry.real
  tx.taken.set(from, false).set(to.real, true)
  return Effect.succeed({ path: entry.path, apply: move(tx, entry, from, to) })
}

const stage = (tx: Transaction, step: Step): Effect.Effect<Staged, FileError> =>
  Effect.gen(function* () {
    // Plans get their entries from this layer, so each is an OpenEntry.
    const entry = step.entry as OpenEntry
    if (step._tag === "Write") return yield* stageWrite(tx, step as Write)
    if (!isTaken(tx, entry)) yield* entry.mustExist
    switch (step._tag) {
      case "Chmod":
        return { path: entry.path, apply: changeMode(tx, entry, step.mode) }
      case "Remove":
        return stageRemove(tx, entry, step.recursive ?? false)
      case "SetAside":
        return stageSetAside(tx, entry, step.beside.real)
      case "Move":
        return yield* stageMove(tx, entry, step.to as OpenEntry)
    }
  })

/** Puts all new content in temporary files, with their final permissions. */
const stageAll = (tx: Transaction, steps: ReadonlyArray<Step>): Effect.Effect<ReadonlyArray<Staged>, FileError> =>
  Effect.forEach(steps, (step) => stage(tx, step))

/** Without this, a rename may reach the disk before the content does, and a power cut leaves an empty file. */
const syncContent = (tx: Transaction, staged: ReadonlyArray<Staged>): Effect.Effect<void, FileError> =>
  Effect.forEach(
    staged,
    ({ path, temporary }) => (temporary ? during("write", path)(tx.disk.sync(temporary)) : Effect.void),
    { concurrency: tx.hasOneStep ? undefined : SYNCS_PER_COMMIT, discard: true },
  )

const checkAll = (tx: Transaction, staged: ReadonlyArray<Staged>): Effect.Effect<void, FileError> =>
  tx.hasOneStep ? Effect.void : Effect.forEach(staged, ({ check }) => check ?? Effect.void, { discard: true })

const applyAll = (staged: ReadonlyArray<Staged>): Effect.Effect<void, FileError> =>
  Effect.forEach(staged, ({ apply }) => apply, { discard: true })

/**
 * Text that goes from a removed file to another must not be in neither after a power cut. So the new names reach the
 * disk before the backups go. A replacement alone needs no such order: its name leads to the old file or to the new.
 */
const syncFolders = (tx: Transaction, steps: ReadonlyArray<Step>): Effect.Effect<void> => {
  if (tx.hasOneStep || !steps.some(({ _tag }) => _tag === "Remove")) return Effect.void
  const filled = [...tx.taken].flatMap(([real, taken]) => (taken ? [real] : []))
  const folders = new Set([...filled, ...tx.madeFolders].map((path) => dirname(path)))
  // The change is made by now, and a folder that may not be read cannot be synced.
  const sync = (folder: string): Effect.Effect<void> => Effect.ignoreLogged(tx.disk.sync(folder))
  return Effect.forEach(folders, sync, { concurrency: SYNCS_PER_COMMIT, discard: true })
}

/** Fails with `ChangedByAnother`, and all undone, if another process has changed what the steps were planned on. */
export const commit = (io: Io, steps: ReadonlyArray<Step>): Effect.Effect<void, FileError> =>
  Effect.suspend(() => {
    const tx = beginTransaction(io, steps.length)
    const phases = Effect.gen(function* () {
      const staged = yield* stageAll(tx, steps)
      yield* syncContent(tx, staged)
      yield* checkAll(tx, staged)
      yield* applyAll(staged)
      yield* syncFolders(tx, steps)
    })
    return phases.pipe(
      Effect.catchAllCause((cause) => rollBack(tx, cause)),
      Effect.ensuring(tx.tempFiles.removeAll),
      Effect.uninterruptible,
    )
  })
