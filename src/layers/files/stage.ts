/** Turns a planned change into a step. New content goes to a temporary file, and nothing else on the disk changes. */
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"
import { type Change, type FileError, PathRefused, withExecutable } from "../../services/files.ts"
import type { OpenEntry } from "./entry.ts"
import { type DiskEffect, during } from "./io.ts"
import { copyPermissions, keepPermissions, mustBeWritable } from "./permissions.ts"
import { newFileOptions } from "./temp-files.ts"
import type { Step, Transaction, Write } from "./transaction.ts"

interface PlannedWrite extends Write {
  readonly _tag: "Write"
  readonly executable?: boolean | undefined
  readonly like?: OpenEntry | undefined
}

/** Within this layer, content may also come from a temporary file. */
export type PlannedChange = Change | PlannedWrite

type Staging<E = PlatformError> = Effect.fn.Return<Step, E>

const isTaken = (tx: Transaction, { real, kind }: OpenEntry): boolean => tx.taken.get(real) ?? kind !== "missing"

const writeTemporary = (tx: Transaction, write: PlannedWrite, replaces: boolean): DiskEffect<string> => {
  const { entry, content, mode, like } = write
  if (typeof content === "string") return Effect.succeed(content)
  const options = newFileOptions(replaces || mode !== undefined || like !== undefined)
  return tx.tempFiles.make(entry.real, replaces, (path) => Effect.as(tx.fs.writeFile(path, content, options), path))
}

const stageCreate = Effect.fnUntraced(function* (tx: Transaction, write: PlannedWrite): Staging {
  const { entry, content, mode, executable, like } = write
  const temporary = yield* writeTemporary(tx, write, false)
  if (like) yield* copyPermissions(tx, like, temporary, mode ?? like.mode)
  else if (mode !== undefined) yield* tx.fs.chmod(temporary, mode)
  else if (executable) {
    const made = yield* tx.fs.stat(temporary)
    yield* tx.fs.chmod(temporary, withExecutable(made.mode & 0o777, true))
  }
  return { _tag: "Create", entry, content, temporary }
})

/** Writes in place only where a rename would lose something: hard links, the owner or an attribute. */
const stageReplace = Effect.fnUntraced(function* (tx: Transaction, write: PlannedWrite): Staging {
  const { entry, content, mode } = write
  const inPlace: Step = { _tag: "WriteInPlace", entry, content, mode }
  yield* mustBeWritable(tx, entry)
  if (entry.inode) return inPlace

  const temporary = yield* writeTemporary(tx, write, true).pipe(
    // The directory takes no new file, but the file itself may be writable.
    Effect.catchIf(hasCode("EACCES", "EPERM", "EROFS", "ENOENT"), () => Effect.succeed(undefined)),
  )
  if (!temporary || !(yield* keepPermissions(tx, entry, temporary, mode ?? entry.mode))) return inPlace
  return { _tag: "Replace", entry, content, mode, temporary, backup: tx.tempFiles.beside(entry.real) }
})

const stageWrite = (tx: Transaction, write: PlannedWrite): Effect.Effect<Step, FileError> => {
  const { path, real, inode } = write.entry
  const replaces = isTaken(tx, write.entry)
  const identity = replaces && inode ? inode : real
  if (tx.written.has(identity) || tx.taken.get(real)) return new PathRefused({ path, reason: "writtenTwice" })
  tx.written.add(identity)
  tx.taken.set(real, true)
  return during("write", path)(replaces ? stageReplace(tx, write) : stageCreate(tx, write))
}

const stageRemove = (tx: Transaction, entry: OpenEntry, recursive: boolean | undefined): Step => {
  tx.taken.set(entry.real, false)
  if (entry.kind === "directory" && !recursive) return { _tag: "RemoveEmptyFolder", entry }
  const dependsOnContent = entry.seen.wasRead || entry.seen.descendants !== undefined
  if (tx.hasOneStep && !dependsOnContent) return { _tag: "RemoveForGood", entry }
  return { _tag: "Remove", entry, backup: tx.tempFiles.beside(entry.real) }
}

const stageSetAside = (tx: Transaction, entry: OpenEntry, beside: string): Step => {
  const backup = tx.tempFiles.beside(beside)
  // It is the only copy, so it is never removed.
  tx.tempFiles.paths.delete(backup)
  tx.aside.set(entry.real, backup)
  tx.taken.set(entry.real, false)
  tx.written.delete(entry.real)
  return { _tag: "SetAside", entry, backup }
}

const stageMove = (tx: Transaction, entry: OpenEntry, to: OpenEntry): Effect.Effect<Step, FileError> => {
  if (isTaken(tx, to)) return new PathRefused({ path: to.path, reason: "exists" })
  const from = tx.aside.get(entry.real) ?? entry.real
  tx.taken.set(from, false)
  tx.taken.set(to.real, true)
  return Effect.succeed({ _tag: "Move", entry, from, to })
}

export const stage = Effect.fnUntraced(function* (tx: Transaction, change: PlannedChange): Staging<FileError> {
  // Plans get their entries from this layer, so each is an OpenEntry.
  const entry = change.entry as OpenEntry
  if (change._tag === "Write") return yield* stageWrite(tx, change as PlannedWrite)
  if (!isTaken(tx, entry)) yield* entry.mustExist
  switch (change._tag) {
    case "Chmod":
      return { _tag: "Chmod", entry, mode: change.mode }
    case "Remove":
      return stageRemove(tx, entry, change.recursive)
    case "SetAside":
      return stageSetAside(tx, entry, change.beside.real)
    case "Move":
      return yield* stageMove(tx, entry, change.to as OpenEntry)
  }
})
