/** Turns a planned change into a step. New content goes to a temporary file, and nothing else on the disk changes. */
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"
import { ancestors } from "../../domain/path/ancestors.ts"
import { INLINE_BYTES } from "../../platform/inline-io.ts"
import { type Change, type FileError, PathRefused, withExecutable } from "../../services/files.ts"
import type { OpenEntry } from "./entry.ts"
import { type DiskEffect, during } from "./io.ts"
import { copyPermissions, keepPermissions, mustBeWritable } from "./permissions.ts"
import { newFileOptions, writeContent } from "./temp-files.ts"
import type { Step, Transaction, Write } from "./transaction.ts"

interface PlannedWrite extends Write {
  readonly _tag: "Write"
  readonly executable?: boolean | undefined
  readonly like?: OpenEntry | undefined
  /** `content` names a temporary file that can itself take the entry's place. */
  readonly isStaged?: boolean
}

/** Within this layer, content may also come from a temporary file. */
export type PlannedChange = Change | PlannedWrite

type Staging<E = PlatformError> = Effect.fn.Return<Step, E>

const isInRemovedFolder = ({ removedFolders }: Transaction, real: string): boolean =>
  removedFolders.size > 0 && ancestors(real).some((folder) => removedFolders.has(folder))

const isTaken = (tx: Transaction, { real, kind }: OpenEntry): boolean =>
  tx.taken.get(real) ?? (kind !== "missing" && !isInRemovedFolder(tx, real))

/** Reserves a free path for a new entry. */
const take = (tx: Transaction, entry: OpenEntry): Effect.Effect<void, PathRefused> => {
  const { path, real, isBehindLink } = entry
  if (isTaken(tx, entry)) return new PathRefused({ path, reason: "exists" })
  const linkStays = isBehindLink && !ancestors(real).some((folder) => tx.taken.has(folder))
  if (linkStays) return new PathRefused({ path, reason: "link" })
  tx.taken.set(real, true)
  return Effect.void
}

const writeTemporary = (tx: Transaction, write: PlannedWrite, replaces: boolean): DiskEffect<string> => {
  const { entry, content, mode, like } = write
  if (write.isStaged) return Effect.succeed(content as string)
  const options = newFileOptions(replaces || mode !== undefined || like !== undefined)
  const { fs, tempFiles } = tx
  const atOnce = (bytes: Uint8Array): DiskEffect<string> =>
    tempFiles.make(entry.real, replaces, (path) => Effect.as(fs.writeFile(path, bytes, options), path))
  if (typeof content !== "string") return atOnce(content)
  // Not `copyFile`, which would give the new file the mode of its source.
  const opened = tempFiles.make(entry.real, replaces, (path) =>
    Effect.map(fs.open(path, options), (file) => ({ path, file })),
  )
  const inPieces = Effect.flatMap(opened, ({ path, file }) => Effect.as(writeContent(fs, file, content), path))
  // For a small file, setting up a stream costs several times the copy.
  return Effect.flatMap(fs.stat(content), ({ size }) =>
    size <= INLINE_BYTES ? Effect.flatMap(fs.readFile(content), atOnce) : Effect.scoped(inPieces),
  )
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
  const { path, real, kind, inode } = write.entry
  const replaces = isTaken(tx, write.entry)
  const identity = replaces && inode ? inode : real
  if (tx.written.has(identity) || tx.taken.get(real)) return new PathRefused({ path, reason: "writtenTwice" })
  tx.written.add(identity)
  const writing = during("write", path)
  if (!replaces) return Effect.zipRight(take(tx, write.entry), writing(stageCreate(tx, write)))
  if (kind !== "file") return new PathRefused({ path, reason: "exists" })
  tx.taken.set(real, true)
  return writing(stageReplace(tx, write))
}

const stageRemove = (tx: Transaction, entry: OpenEntry, recursive: boolean | undefined): Step => {
  tx.taken.set(entry.real, false)
  if (entry.kind === "directory" && !recursive) return { _tag: "RemoveEmptyFolder", entry }
  if (entry.kind === "directory") tx.removedFolders.add(entry.real)
  const dependsOnContent = entry.seen.wasRead || entry.seen.descendants !== undefined
  if (tx.hasOneStep && !dependsOnContent) return { _tag: "RemoveForGood", entry }
  return { _tag: "Remove", entry, backup: tx.tempFiles.beside(entry.real) }
}

const stageSetAside = (tx: Transaction, entry: OpenEntry, beside: string): Step => {
  // It is the only copy, so it is not listed for removal.
  const backup = tx.tempFiles.nameBeside(beside)
  tx.aside.set(entry.real, backup)
  tx.taken.set(entry.real, false)
  tx.written.delete(entry.real)
  return { _tag: "SetAside", entry, backup }
}

const stageMove = (tx: Transaction, entry: OpenEntry, to: OpenEntry): Effect.Effect<Step, FileError> => {
  const from = tx.aside.get(entry.real) ?? entry.real
  return Effect.map(take(tx, to), () => {
    tx.taken.set(from, false)
    return { _tag: "Move", entry, from, to }
  })
}

export const stage = Effect.fnUntraced(function* (tx: Transaction, change: PlannedChange): Staging<FileError> {
  // Plans get their entries from this layer, so each is an OpenEntry.
  const entry = change.entry as OpenEntry
  if (change._tag === "Write") return yield* stageWrite(tx, change as PlannedWrite)
  if (change._tag === "Copy") {
    yield* during("read the new content of", entry.path)(tx.fs.access(change.source, { readable: true }))
    return yield* stageWrite(tx, { _tag: "Write", entry, content: change.source, mode: change.mode })
  }
  if (change._tag === "Link" || change._tag === "MakeFolder")
    return yield* Effect.as(take(tx, entry), { ...change, entry })
  if (!isTaken(tx, entry)) yield* entry.mustExist
  switch (change._tag) {
    case "Chmod":
      if (entry.kind === "link" && !tx.taken.get(entry.real))
        return yield* new PathRefused({ path: entry.path, reason: "link" })
      return { _tag: "Chmod", entry, mode: change.mode }
    case "Remove":
      return stageRemove(tx, entry, change.recursive)
    case "SetAside":
      return stageSetAside(tx, entry, change.beside.real)
    case "Move":
      return yield* stageMove(tx, entry, change.to as OpenEntry)
  }
})
