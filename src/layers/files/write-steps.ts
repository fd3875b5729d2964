/** The steps that give a file its content: create it, replace it by a rename, or write it in place. */
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { FileError } from "../../domain/files/errors.ts"
import { withExecutable } from "../../services/files.ts"
import type { OpenEntry } from "./entry.ts"
import { during, hasCode } from "./failure.ts"
import { ensure, isFree, mustBeUntouched, type Snapshot, snapshotOf, stillHolds } from "./other-writers.ts"
import { copyPermissions, keepPermissions, mustBeWritable, SET_ID_BITS } from "./permissions.ts"
import { append, makeTemporary } from "./temp-files.ts"
import { onUndo, type Staged, type Transaction, withParents } from "./transaction.ts"

/** Bytes, or the path of a temporary file that holds them. */
type Content = Uint8Array | string

export interface Write {
  readonly entry: OpenEntry
  readonly content: Content
  readonly mode?: number | undefined
  readonly executable?: boolean | undefined
  readonly like?: OpenEntry | undefined
}

const writeTemporary = (tx: Transaction, write: Write, replaces: boolean): Effect.Effect<string, PlatformError> => {
  const { entry, content, mode, like } = write
  if (typeof content === "string") return Effect.succeed(content)
  const isPrivate = replaces || mode !== undefined || like !== undefined
  const made = makeTemporary(tx.tempFiles, entry.real, { replaces, isPrivate }, (path, options) =>
    tx.fs.writeFile(path, content, options),
  )
  return Effect.map(made, ({ path }) => path)
}

/** What this change has put at `path`, so that an undo can tell it from another writer's work. */
const snapshotOfWritten = (tx: Transaction, path: string, content: Content): Effect.Effect<Snapshot, PlatformError> =>
  Effect.map(tx.disk.stamp(path), (stamp) => ({ stamp, content: typeof content === "string" ? undefined : content }))

export const changeMode = (tx: Transaction, entry: OpenEntry, mode: number): Effect.Effect<void, FileError> =>
  tx.fs
    .chmod(entry.real, mode)
    .pipe(
      Effect.zipRight(onUndo(tx, { path: entry.path, run: tx.fs.chmod(entry.real, entry.mode) })),
      during("set the mode of", entry.path),
    )

const setNewPermissions = (tx: Transaction, write: Write, temporary: string): Effect.Effect<void, PlatformError> => {
  const { mode, executable, like } = write
  if (like) return copyPermissions(tx, like, temporary, mode ?? like.mode)
  if (mode !== undefined) return tx.fs.chmod(temporary, mode)
  if (!executable) return Effect.void
  return Effect.flatMap(tx.fs.stat(temporary), (info) =>
    tx.fs.chmod(temporary, withExecutable(info.mode & 0o777, true)),
  )
}

/** Gives the temporary file its real name. False if that name is taken: a link, unlike a rename, replaces nothing. */
const claimName = (tx: Transaction, temporary: string, real: string): Effect.Effect<boolean, PlatformError> =>
  Effect.matchEffect(tx.fs.link(temporary, real), {
    onSuccess: () => Effect.succeed(true),
    onFailure: (error) => {
      if (hasCode("EEXIST")(error)) return Effect.succeed(false)
      if (hasCode("ENOENT")(error)) return Effect.fail(error)
      // The file system may have no hard links.
      return Effect.tap(isFree(tx, real), (free) => (free ? tx.fs.rename(temporary, real) : Effect.void))
    },
  })

export const stageCreate = (tx: Transaction, write: Write): Effect.Effect<Staged, FileError> =>
  Effect.gen(function* () {
    const { path, real } = write.entry
    const writing = during("write", path)
    const temporary = yield* writing(writeTemporary(tx, write, false))
    yield* writing(setNewPermissions(tx, write, temporary))
    const apply = Effect.gen(function* () {
      const written = yield* writing(snapshotOfWritten(tx, temporary, write.content))
      const claimed = yield* writing(withParents(tx, real, claimName(tx, temporary, real)))
      yield* ensure(path, Effect.succeed(claimed))
      yield* onUndo(tx, { path, isSafe: stillHolds(tx, real, written), run: tx.fs.remove(real) })
      yield* writing(tx.fs.remove(temporary, { force: true }))
      tx.tempFiles.paths.delete(temporary)
    })
    return { path, temporary, apply }
  })

/** Truncates last, so that the file is never empty, its old blocks stay allocated, and a restore needs no free space. */
const overwrite = ({ fs }: Transaction, path: string, content: Content): Effect.Effect<void, PlatformError> =>
  Effect.scoped(
    Effect.gen(function* () {
      const file = yield* fs.open(path, { flag: "r+" })
      const pieces = typeof content === "string" ? fs.stream(content) : Stream.make(content)
      const size = yield* Stream.runFoldEffect(pieces, 0, (sum, piece) =>
        Effect.as(append(file, piece), sum + piece.length),
      )
      yield* file.truncate(size)
    }),
  )

const writeInPlace = (tx: Transaction, { entry, content, mode }: Write): Effect.Effect<void, FileError> =>
  Effect.gen(function* () {
    const { path, real } = entry
    const writing = during("write", path)
    const old = yield* entry.read
    yield* ensure(path, stillHolds(tx, real, snapshotOf(entry)))

    // Until the write has ended, whatever the file holds is taken for a part of it.
    let written: Snapshot | undefined
    const isSafe = Effect.suspend(() => (written ? stillHolds(tx, real, written) : Effect.succeed(true)))
    const isIntact = Effect.map(tx.fs.readFile(real), (now) => old.equals(now))
    yield* onUndo(tx, { path, isSafe, run: Effect.asVoid(Effect.unlessEffect(overwrite(tx, real, old), isIntact)) })
    yield* writing(overwrite(tx, real, content))
    written = yield* writing(snapshotOfWritten(tx, real, content))
    yield* writing(tx.disk.sync(real))

    // A write clears the set-id bits, and only the owner may put them back.
    if (mode !== undefined) yield* changeMode(tx, entry, mode)
    else if (entry.mode & SET_ID_BITS) yield* Effect.ignore(changeMode(tx, entry, entry.mode))
  })

interface Backup {
  readonly path: string
  /** Whether it is the old file itself under a second name, and not a copy. */
  readonly isLink: boolean
}

const makeBackup = (tx: Transaction, real: string): Effect.Effect<Backup | undefined, PlatformError> => {
  const path = tx.tempFiles.beside(real)
  return Effect.orElse(Effect.as(tx.fs.link(real, path), { path, isLink: true }), () =>
    tx.hasOneStep ? Effect.succeed(undefined) : Effect.as(tx.fs.copyFile(real, path), { path, isLink: false }),
  )
}

/** False if the file cannot be renamed over, as when it is mounted on its own. */
const renameOver = (tx: Transaction, temporary: string, real: string): Effect.Effect<boolean, PlatformError> =>
  tx.fs.rename(temporary, real).pipe(
    Effect.tap(() => tx.tempFiles.paths.delete(temporary)),
    Effect.as(true),
    Effect.catchIf(hasCode("EBUSY", "EXDEV", "EPERM"), () => Effect.succeed(false)),
  )

const replace = (tx: Transaction, write: Write, temporary: string): Effect.Effect<void, FileError> =>
  Effect.gen(function* () {
    const { entry } = write
    const { path, real } = entry
    const writing = during("write", path)
    const written = yield* writing(snapshotOfWritten(tx, temporary, write.content))
    yield* mustBeUntouched(tx, entry)
    const backup = yield* writing(makeBackup(tx, real))
    if (!(yield* writing(renameOver(tx, temporary, real)))) return yield* writeInPlace(tx, write)
    if (!backup) return

    const isSafe = stillHolds(tx, real, written)
    yield* onUndo(tx, { path, isSafe, run: tx.fs.rename(backup.path, real), backup: backup.path })
    // A write that came between the check and the rename went to the old file, which is now the backup.
    if (backup.isLink) yield* ensure(path, stillHolds(tx, backup.path, snapshotOf(entry)))
  })

/** Writes in place only where a rename would lose something: hard links, the owner or an attribute. */
export const stageReplace = (tx: Transaction, write: Write): Effect.Effect<Staged, FileError> =>
  Effect.gen(function* () {
    const { entry, mode = entry.mode } = write
    const { path } = entry
    const writing = during("write", path)
    const inPlace: Staged = { path, apply: writeInPlace(tx, write) }
    yield* writing(mustBeWritable(tx, entry))
    if (entry.inode) return inPlace

    const temporary = yield* writeTemporary(tx, write, true).pipe(
      // The directory takes no new file, but the file itself may be writable.
      Effect.catchIf(hasCode("EACCES", "EPERM", "EROFS", "ENOENT"), () => Effect.succeed(undefined)),
      writing,
    )
    if (!temporary || !(yield* writing(keepPermissions(tx, entry, temporary, mode)))) return inPlace
    return { path, temporary, check: mustBeUntouched(tx, entry), apply: replace(tx, write, temporary) }
  })
