/** Applies the steps that give a file its content or its mode. Each records how to undo it. */
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"
import { ChangedByAnother, type FileError } from "../../services/files.ts"
import type { OpenEntry } from "./entry.ts"
import { type DiskEffect, during } from "./io.ts"
import { renameIfFree, withParents } from "./name-steps.ts"
import { ensure, type Snapshot, sameStamp, snapshotOf, stillHolds } from "./other-writers.ts"
import { SET_ID_BITS } from "./permissions.ts"
import { writeContent } from "./temp-files.ts"
import type { Content, StepOf, Transaction, Undo, Write } from "./transaction.ts"

/** What this change has put at `path`, so that an undo can tell it from another writer's work. */
const snapshotOfWritten = (tx: Transaction, path: string, content: Content): DiskEffect<Snapshot> =>
  Effect.map(tx.disk.stamp(path), (stamp) => ({ stamp, content: typeof content === "string" ? undefined : content }))

export const changeMode = Effect.fnUntraced(function* (tx: Transaction, entry: OpenEntry, mode: number) {
  const { path, real } = entry
  const setting = during("set the mode of", path)
  // An earlier step may have made the entry.
  const before = yield* setting(tx.fs.stat(real))
  yield* setting(tx.fs.chmod(real, mode))
  tx.undos.push({ _tag: "RestoreMode", path, real, mode: before.mode & 0o7777 })
})

/** Makes a name that the plan found free. */
const makeNew = (tx: Transaction, { path, real }: OpenEntry, make: DiskEffect): Effect.Effect<void, FileError> =>
  Effect.mapError(during("make", path)(withParents(tx, real, make)), (error) =>
    error.code === "EEXIST" ? new ChangedByAnother({ path }) : error,
  )

export const makeLink = Effect.fnUntraced(function* (tx: Transaction, { entry, target }: StepOf<"Link">) {
  yield* makeNew(tx, entry, tx.fs.symlink(target, entry.real))
  tx.undos.push({ _tag: "RemoveNewFile", path: entry.path, real: entry.real })
})

export const makeFolder = Effect.fnUntraced(function* (tx: Transaction, { entry, mode }: StepOf<"MakeFolder">) {
  yield* makeNew(tx, entry, tx.fs.makeDirectory(entry.real, { mode }))
  tx.undos.push({ _tag: "RemoveNewFolder", path: entry.path, real: entry.real })
  // The umask has had its say.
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
  const expected = yield* writing(snapshotOfWritten(tx, temporary, content))
  const claimed = yield* writing(withParents(tx, real, claimName(tx, temporary, real)))
  if (!claimed) return yield* new ChangedByAnother({ path })
  tx.undos.push({ _tag: "RemoveNewFile", path, real, expected })
  yield* writing(tx.fs.remove(temporary, { force: true }))
  tx.tempFiles.paths.delete(temporary)
})

/** Truncates last, so that the file is never empty, its old blocks stay allocated, and a restore needs no free space. */
export const overwrite = Effect.fnUntraced(function* ({ fs }: Transaction, path: string, content: Content) {
  const file = yield* fs.open(path, { flag: "r+" })
  yield* file.truncate(yield* writeContent(fs, file, content))
}, Effect.scoped)

export const writeInPlace = Effect.fnUntraced(function* (tx: Transaction, { entry, content, mode }: Write) {
  const { path, real } = entry
  const writing = during("write", path)
  const old = yield* entry.read
  yield* ensure(path, stillHolds(tx, real, snapshotOf(entry)))

  // Until the write has ended, whatever the file holds is taken for a part of it.
  const undo: Undo = { _tag: "RestoreContent", path, real, content: old }
  tx.undos.push(undo)
  yield* writing(overwrite(tx, real, content))
  undo.expected = yield* writing(snapshotOfWritten(tx, real, content))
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
  const expected = yield* writing(snapshotOfWritten(tx, temporary, content))
  // One system call, so that it can stand right before the rename.
  const isUntouched = Effect.map(tx.disk.stamp(real), (now) => sameStamp(now, entry.stamp))
  yield* ensure(path, isUntouched)
  const backupKind = yield* writing(makeBackup(tx, real, backup))
  const rename = Effect.as(tx.fs.rename(temporary, real), true)
  // Some files cannot be renamed over, such as one that is mounted on its own.
  const renamed = yield* writing(
    Effect.catchIf(rename, hasCode("EBUSY", "EXDEV", "EPERM"), () => Effect.succeed(false)),
  )
  if (!renamed) return yield* writeInPlace(tx, step)
  tx.tempFiles.paths.delete(temporary)

  if (backupKind !== "none") tx.undos.push({ _tag: "RestoreBackup", path, real, from: backup, expected })
  // A write that came between the check and the rename went to the old file, which is now the backup.
  if (backupKind === "link") yield* ensure(path, stillHolds(tx, backup, snapshotOf(entry)))
})
