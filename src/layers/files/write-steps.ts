/** Applies the steps that make an entry, or give it its content or its mode. Each first records how to undo it. */
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"
import { versionOf } from "../../domain/files/version.ts"
import { ChangedByAnother, type FileError } from "../../services/files.ts"
import type { OpenEntry } from "./entry.ts"
import { overwrite } from "./in-place.ts"
import { type DiskEffect, during } from "./io.ts"
import { makeDirectory, renameIfFree, withParents } from "./name-steps.ts"
import { ensure, sameStamp, snapshotOf, stillHolds } from "./other-writers.ts"
import { SET_ID_BITS } from "./permissions.ts"
import type { Content, StepOf, Transaction, Write } from "./transaction.ts"
import { type Undo, writtenOf } from "./undo.ts"

export const changeMode = Effect.fnUntraced(function* (tx: Transaction, { path, real }: OpenEntry, newMode: number) {
  const setting = during("set the mode of", path)
  // An earlier step may have made the entry.
  const now = yield* setting(tx.disk.stamp(real))
  const undo: Undo = {
    _tag: "RestoreMode",
    path,
    real,
    ino: `${now?.ino}`,
    mode: Number(now?.mode ?? 0) & 0o7777,
    newMode,
  }
  yield* setting(tx.attempt(undo, tx.fs.chmod(real, newMode)))
})

/** Makes a name that the plan found free. */
const makeNew = (tx: Transaction, { path, real }: OpenEntry, make: DiskEffect): Effect.Effect<void, FileError> =>
  Effect.mapError(during("make", path)(withParents(tx, real, make)), (error) =>
    error.code === "EEXIST" ? new ChangedByAnother({ path }) : error,
  )

export const makeLink = (tx: Transaction, { entry, target }: StepOf<"Link">): Effect.Effect<void, FileError> => {
  const { path, real } = entry
  return makeNew(tx, entry, tx.attempt({ _tag: "RemoveNewLink", path, real, target }, tx.fs.symlink(target, real)))
}

export const makeFolder = Effect.fnUntraced(function* (tx: Transaction, { entry, mode }: StepOf<"MakeFolder">) {
  yield* makeNew(tx, entry, makeDirectory(tx, entry.path, entry.real, mode))
  // The umask may have taken bits away.
  if (mode !== undefined) yield* changeMode(tx, entry, mode)
})

/** Gives the temporary file its real name. False if that name is taken: a link, unlike a rename, replaces nothing. */
const claimName = (tx: Transaction, temporary: string, real: string): DiskEffect<boolean> =>
  Effect.catchAll(Effect.as(tx.fs.link(temporary, real), true), (error) => {
    if (hasCode("EEXIST")(error)) return Effect.succeed(false)
    if (hasCode("ENOENT")(error)) return Effect.fail(error)
    // The file system may have no hard links.
    return renameIfFree(tx, temporary, real)
  })

export const create = Effect.fnUntraced(function* (tx: Transaction, { entry, content, temporary }: StepOf<"Create">) {
  const { path, real } = entry
  const writing = during("write", path)
  const written = writtenOf(yield* writing(tx.disk.stamp(temporary)), content)
  const claim = tx.attempt({ _tag: "RemoveNewFile", path, real, temporary, written }, claimName(tx, temporary, real))
  if (!(yield* writing(withParents(tx, real, claim)))) return yield* new ChangedByAnother({ path })
  yield* writing(tx.fs.remove(temporary, { force: true }))
  tx.tempFiles.paths.delete(temporary)
})

/** Recovery needs the new content too, to tell a torn write from another writer's work. */
const saveCopies = Effect.fnUntraced(function* ({ record, tempFiles }: Transaction, old: Buffer, content: Content) {
  const save = (what: Content): DiskEffect<string | undefined> => record.saveCopy(what, (path) => tempFiles.list(path))
  const oldCopy = yield* save(old)
  const newCopy = typeof content === "string" && tempFiles.paths.has(content) ? content : yield* save(content)
  return oldCopy && newCopy ? { old: oldCopy, oldVersion: versionOf(old), new: newCopy } : undefined
})

export const writeInPlace = Effect.fnUntraced(function* (tx: Transaction, { entry, content, mode }: Write) {
  const { path, real } = entry
  const writing = during("write", path)
  const old = yield* entry.read
  const copies = yield* writing(saveCopies(tx, old, content))
  yield* ensure(path, stillHolds(tx, real, snapshotOf(entry)))
  yield* writing(tx.note({ _tag: "RestoreContent", path, real, mode: entry.mode, copies }, { old, new: content }))
  yield* writing(overwrite(tx, real, content))
  yield* writing(tx.disk.sync(real))

  // A write clears the set-id bits, and only the owner may put them back.
  if (mode !== undefined) yield* changeMode(tx, entry, mode)
  else if (entry.mode & SET_ID_BITS) yield* Effect.ignore(changeMode(tx, entry, entry.mode))
})

/** A link is the old file itself, under a second name. A copy is made only where there are no hard links. */
const makeBackup = Effect.fnUntraced(function* (tx: Transaction, real: string, backup: string) {
  if (yield* Effect.isSuccess(tx.fs.link(real, backup))) return "link"
  if (tx.hasOneStep) return "none"
  yield* tx.fs.copyFile(real, backup)
  return "copy"
})

export const replace = Effect.fnUntraced(function* (tx: Transaction, step: StepOf<"Replace">) {
  const { entry, content, temporary, backup } = step
  const { path, real } = entry
  const writing = during("write", path)
  const written = writtenOf(yield* writing(tx.disk.stamp(temporary)), content)
  const ino = `${entry.stamp?.ino}`
  const noted = yield* writing(tx.note({ _tag: "RestoreBackup", path, real, from: backup, temporary, ino, written }))
  // One system call, so that it can stand right before the rename.
  const isUntouched = Effect.map(tx.disk.stamp(real), (now) => sameStamp(now, entry.stamp))
  yield* ensure(path, isUntouched)
  const backupKind = yield* writing(makeBackup(tx, real, backup))
  const rename = Effect.as(tx.fs.rename(temporary, real), true)
  // Some files cannot be renamed over, such as one that is mounted on its own.
  const renamed = yield* writing(
    Effect.catchIf(rename, hasCode("EBUSY", "EXDEV", "EPERM"), () => Effect.succeed(false)),
  )
  if (!renamed) return yield* Effect.zipRight(writing(tx.withdraw(noted)), writeInPlace(tx, step))
  tx.tempFiles.paths.delete(temporary)

  // A write that came between the check and the rename went to the old file, which is now the backup.
  if (backupKind === "link") yield* ensure(path, stillHolds(tx, backup, snapshotOf(entry)))
})
