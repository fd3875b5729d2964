/** Applies the steps that change only names. Each first records how to undo it. */
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"
import { ChangedByAnother, type FileError } from "../../services/files.ts"
import { type DiskEffect, during } from "./io.ts"
import { ensure, NOTHING, snapshotOf, stillHolds } from "./other-writers.ts"
import type { StepOf, Transaction } from "./transaction.ts"
import { identityOf, type Noted, type Undo, type UndoOf } from "./undo.ts"

export const makeDirectory = (tx: Transaction, path: string, real: string, mode?: number): DiskEffect =>
  tx.attempt({ _tag: "RemoveNewFolder", path, real }, tx.fs.makeDirectory(real, { mode }))

const makeParent = (tx: Transaction, folder: string): DiskEffect =>
  withParents(
    tx,
    folder,
    Effect.catchIf(makeDirectory(tx, folder, folder), hasCode("EEXIST"), () => Effect.void),
  )

/** Runs `create`. If the folder of `path` is missing, makes it and runs `create` again. */
export const withParents = <A>(tx: Transaction, path: string, create: DiskEffect<A>): DiskEffect<A> =>
  Effect.catchIf(create, hasCode("ENOENT"), () => Effect.zipRight(makeParent(tx, dirname(path)), create))

/** False if the new name is taken. */
export const renameIfFree = (tx: Transaction, from: string, to: string): DiskEffect<boolean> =>
  Effect.tap(stillHolds(tx, to, NOTHING), (free) => (free ? tx.fs.rename(from, to) : Effect.void))

/** An earlier step may have put another file there than the plan saw. */
const inodeAt = ({ disk }: Transaction, path: string): DiskEffect<string> =>
  Effect.map(disk.stamp(path), (stamp) => `${stamp?.ino}`)

export const moveToBackup = Effect.fnUntraced(function* (tx: Transaction, step: StepOf<"Remove" | "SetAside">) {
  const { path, real } = step.entry
  const moving = during(step._tag === "Remove" ? "remove" : "move", path)
  const ino = yield* moving(inodeAt(tx, real))
  const undo: Undo = { _tag: "MoveBack", path, real, from: step.backup, ino, isBackup: true }
  yield* moving(tx.attempt(undo, tx.fs.rename(real, step.backup)))
})

/** Whether a removed folder holds only what the plan saw in it and has left there. */
const holdsNothingNew = (tx: Transaction, { entry, backup }: StepOf<"Remove">): DiskEffect<boolean> => {
  const listed = new Set(entry.seen.descendants)
  const ours = new Set([...tx.tempFiles.paths, ...tx.aside.values()])
  const isKnown = (path: string): boolean => ours.has(path) || (listed.has(path) && tx.taken.get(path) !== false)
  const names = tx.fs.readDirectory(backup, { recursive: true })
  return Effect.map(names, (all) => all.every((name) => isKnown(join(entry.real, name))))
}

/** Whether what was moved to the backup is what the plan meant to remove. */
const isAsPlanned = (tx: Transaction, step: StepOf<"Remove">): DiskEffect<boolean> => {
  const { entry, backup } = step
  if (entry.seen.descendants) return holdsNothingNew(tx, step)
  // This change may itself have written the file, through another of its hard links.
  const isOwnWrite = entry.inode !== undefined && tx.written.has(entry.inode)
  if (entry.seen.wasRead && !isOwnWrite) return stillHolds(tx, backup, snapshotOf(entry))
  return Effect.map(tx.disk.stamp(backup), (now) => now?.isDirectory() === entry.stamp?.isDirectory())
}

export const remove = Effect.fnUntraced(function* (tx: Transaction, step: StepOf<"Remove">) {
  yield* moveToBackup(tx, step)
  // Checked after the rename, when no other writer can find it any more.
  yield* ensure(step.entry.path, isAsPlanned(tx, step))
})

/** The folder loses its name first, so that a crash leaves all of it or, after recovery, none. */
const removeFolderForGood = Effect.fnUntraced(function* (tx: Transaction, undo: UndoOf<"None">) {
  const { fs, tempFiles } = tx
  const removeAll = (path: string): DiskEffect => fs.remove(path, { recursive: true })
  const temporary = tempFiles.beside(undo.real)
  // A rename can need room, and a container cannot rename a folder of its image.
  const rename = Effect.isSuccess(fs.rename(undo.real, temporary))
  // Without a record, a crash would leave the folder under a hidden name for good.
  const isRenamed = yield* tx.attempt(
    undo,
    Effect.suspend(() => (tx.record.hasFailed ? Effect.succeed(false) : rename)),
  )
  if (!isRenamed) return yield* tx.attempt({ ...undo, identity: undefined }, removeAll(undo.real))
  const keepTheRest = Effect.zipRight(
    Effect.ignoreLogged(renameIfFree(tx, temporary, undo.real)),
    tx.withdraw(tx.undos.at(-1) as Noted),
  )
  yield* Effect.tapError(removeAll(temporary), () => keepTheRest)
})

export const removeForGood = (tx: Transaction, { entry }: StepOf<"RemoveForGood">): Effect.Effect<void, FileError> => {
  const { path, real, kind, stamp } = entry
  const undo: Undo = { _tag: "None", path, real, identity: identityOf(stamp) }
  if (kind === "directory") return during("remove all of", path)(removeFolderForGood(tx, undo))
  return during("remove", path)(tx.attempt(undo, tx.fs.remove(real)))
}

export const removeEmptyFolder = Effect.fnUntraced(function* (tx: Transaction, { entry }: StepOf<"RemoveEmptyFolder">) {
  const { path, real } = entry
  const removing = during("remove", path)
  const now = yield* removing(tx.disk.stamp(real))
  const was = { mode: Number(now?.mode ?? 0) & 0o7777, uid: Number(now?.uid ?? -1), gid: Number(now?.gid ?? -1) }
  yield* removing(tx.attempt({ _tag: "RestoreFolder", path, real, ...was }, tx.disk.removeEmptyFolder(real)))
})

/** Another writer's change to the content moves with the file, so there is nothing to check. */
export const move = Effect.fnUntraced(function* (tx: Transaction, { entry, from, to }: StepOf<"Move">) {
  const moving = during("move", entry.path)
  const path = `${entry.path}, which is now ${to.path}`
  const ino = yield* moving(inodeAt(tx, from))
  const undo: Undo = { _tag: "MoveBack", path, real: from, from: to.real, ino, isBackup: false }
  const moved = yield* moving(withParents(tx, to.real, tx.attempt(undo, renameIfFree(tx, from, to.real))))
  if (!moved) return yield* new ChangedByAnother({ path: to.path })
})
