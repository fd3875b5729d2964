/**
 * Carries out a list of changes, all or none. New content is staged first, so that a full disk shows before anything
 * has changed. Then each step is applied and records how to undo it.
 */
import { dirname } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { type FileError, FileExists, RestoreFailed, WrittenTwice } from "../../services/file-errors.ts"
import { type Change, withExecutable } from "../../services/workspace.ts"
import type { OpenEntry } from "./entry.ts"
import { during, hasCode } from "./failure.ts"
import { removeIfEmpty } from "./file-system.ts"
import { append, inherit, type Litter, makeLitter, makeTemporary, mustBeWritable } from "./stage.ts"

/** Bytes, or the path of a temporary file that holds them. */
type Content = Uint8Array | string

export type Step =
  | Change
  | {
      readonly _tag: "Write"
      readonly entry: OpenEntry
      readonly content: string
      readonly mode?: undefined
      readonly executable?: undefined
    }

interface Transaction {
  readonly fs: FileSystem
  readonly litter: Litter
  readonly undo: Array<{ readonly path: string; readonly run: Effect.Effect<void, PlatformError> }>
  /** Real paths that earlier steps leave taken (true) or free (false). */
  readonly taken: Map<string, boolean>
  readonly written: Set<string>
  /** Where files that were set aside wait, by their real paths. */
  readonly aside: Map<string, string>
}

/** The last step needs no way back, which spares a single change every backup. */
type Apply = (last: boolean) => Effect.Effect<void, FileError>

const onUndo = (tx: Transaction, path: string, run: Effect.Effect<void, PlatformError>): Effect.Effect<void> =>
  Effect.sync(() => void tx.undo.push({ path, run }))

const makeFolder = (tx: Transaction, folder: string): Effect.Effect<void, PlatformError> => {
  const make = tx.fs.makeDirectory(folder).pipe(
    // Another call may have put a file in it since; then it stays.
    Effect.zipRight(onUndo(tx, folder, Effect.ignore(removeIfEmpty(folder)))),
    Effect.catchIf(hasCode("EEXIST"), () => Effect.void),
  )
  return Effect.catchIf(make, hasCode("ENOENT"), () => Effect.zipRight(makeFolder(tx, dirname(folder)), make))
}

const moveWithParents = (tx: Transaction, from: string, to: string): Effect.Effect<void, PlatformError> =>
  Effect.catchIf(tx.fs.rename(from, to), hasCode("ENOENT"), () =>
    Effect.zipRight(makeFolder(tx, dirname(to)), tx.fs.rename(from, to)),
  )

/** Truncates last, so that the old blocks stay allocated and a restore needs no free space. */
const overwrite = (fs: FileSystem, path: string, content: Content): Effect.Effect<void, PlatformError> =>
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

const chmod = (tx: Transaction, entry: OpenEntry, mode: number): Effect.Effect<void, FileError> =>
  tx.fs
    .chmod(entry.real, mode)
    .pipe(
      Effect.zipRight(onUndo(tx, entry.path, tx.fs.chmod(entry.real, entry.mode))),
      during("set the mode of", entry.path),
    )

const writeInPlace = (
  tx: Transaction,
  entry: OpenEntry,
  content: Content,
  mode: number | undefined,
): Effect.Effect<void, FileError> =>
  Effect.gen(function* () {
    const old = yield* entry.read
    const intact = Effect.map(tx.fs.readFile(entry.real), (now) => old.equals(now))
    yield* onUndo(tx, entry.path, Effect.asVoid(Effect.unlessEffect(overwrite(tx.fs, entry.real, old), intact)))
    yield* during("write", entry.path)(overwrite(tx.fs, entry.real, content))
    // A write clears the set-id bits, and only the owner may put them back.
    if (mode !== undefined) yield* chmod(tx, entry, mode)
    else if (entry.mode & 0o6000) yield* Effect.ignore(chmod(tx, entry, entry.mode))
  })

const stage = (
  tx: Transaction,
  real: string,
  content: Content,
  replaces: boolean,
): Effect.Effect<string, PlatformError> =>
  typeof content === "string"
    ? Effect.succeed(content)
    : Effect.map(
        makeTemporary(tx.litter, real, replaces, (path, options) => tx.fs.writeFile(path, content, options)),
        ({ path }) => path,
      )

const prepareCreate = (
  tx: Transaction,
  { path, real }: OpenEntry,
  content: Content,
  mode: number | undefined,
  executable: boolean | undefined,
): Effect.Effect<Apply, FileError> =>
  stage(tx, real, content, false).pipe(
    Effect.tap((temporary) =>
      executable && mode === undefined
        ? Effect.flatMap(tx.fs.stat(temporary), (info) =>
            tx.fs.chmod(temporary, withExecutable(info.mode & 0o777, true)),
          )
        : inherit(tx.fs, temporary, undefined, mode),
    ),
    during("write", path),
    Effect.map(
      (temporary) => () =>
        moveWithParents(tx, temporary, real).pipe(
          Effect.tap(() => tx.litter.paths.delete(temporary)),
          Effect.zipRight(onUndo(tx, path, tx.fs.remove(real))),
          during("write", path),
        ),
    ),
  )

/** The undo that puts a backup in its place. If that fails the backup is kept, as it may be the only copy. */
const restoreFrom = (tx: Transaction, backup: string, { path, real }: OpenEntry): Effect.Effect<void> =>
  onUndo(
    tx,
    `${path} (its old content is in ${backup})`,
    Effect.suspend(() => {
      tx.litter.paths.delete(backup)
      return tx.fs.rename(backup, real)
    }),
  )

const prepareReplace = (
  tx: Transaction,
  entry: OpenEntry,
  content: Content,
  mode: number | undefined,
): Effect.Effect<Apply, FileError> =>
  Effect.gen(function* () {
    const { fs, litter } = tx
    const writing = during("write", entry.path)
    const inPlace: Apply = () => writeInPlace(tx, entry, content, mode)
    yield* writing(mustBeWritable(fs, entry))
    if (entry.inode) return inPlace
    const temporary = yield* stage(tx, entry.real, content, true).pipe(
      // The directory takes no new file, but the file itself may be writable.
      Effect.catchIf(hasCode("EACCES", "EPERM", "EROFS", "ENOENT"), () => Effect.succeed(undefined)),
      writing,
    )
    if (!temporary || !(yield* writing(inherit(fs, temporary, entry.info, mode)))) return inPlace

    const replaced = (backup: string | undefined): Effect.Effect<boolean, PlatformError> =>
      fs.rename(temporary, entry.real).pipe(
        Effect.tap(() => litter.paths.delete(temporary)),
        Effect.zipRight(backup ? restoreFrom(tx, backup, entry) : Effect.void),
        Effect.as(true),
        // A file that is mounted on its own cannot be renamed over.
        Effect.catchIf(hasCode("EBUSY", "EXDEV", "EPERM"), () => Effect.succeed(false)),
      )
    return (last) =>
      Effect.gen(function* () {
        const backup = last ? undefined : litter.beside(entry.real)
        if (backup) yield* writing(Effect.orElse(fs.link(entry.real, backup), () => fs.copyFile(entry.real, backup)))
        if (!(yield* writing(replaced(backup)))) yield* inPlace(last)
      })
  })

const remove = (
  tx: Transaction,
  entry: OpenEntry,
  recursive: boolean,
  last: boolean,
): Effect.Effect<void, FileError> => {
  const { path, real, kind } = entry
  if (kind === "directory" && !recursive) {
    const remake = tx.fs.makeDirectory(real, { mode: entry.mode })
    return during("remove", path)(Effect.zipRight(removeIfEmpty(real), onUndo(tx, path, remake)))
  }
  if (last) return during(kind === "directory" ? "remove all of" : "remove", path)(tx.fs.remove(real, { recursive }))
  const backup = tx.litter.beside(real)
  return during("remove", path)(Effect.zipRight(tx.fs.rename(real, backup), restoreFrom(tx, backup, entry)))
}

/** Backups of earlier steps travel with a folder. If the move cannot be undone they stay, as the only copies. */
const followLitter = (tx: Transaction, from: string, to: string): Effect.Effect<void> =>
  Effect.suspend(() => {
    const { paths } = tx.litter
    const moved = [...paths].filter((path) => path.startsWith(`${from}/`)).map((path) => to + path.slice(from.length))
    for (const path of moved) paths.add(path)
    return onUndo(
      tx,
      to,
      Effect.sync(() => {
        for (const path of moved) paths.delete(path)
      }),
    )
  })

const prepare = (tx: Transaction, step: Step): Effect.Effect<Apply, FileError> =>
  Effect.gen(function* () {
    const entry = step.entry as OpenEntry
    const isTaken = ({ real, kind }: Change["entry"]): boolean => tx.taken.get(real) ?? kind !== "missing"
    if (step._tag === "Write") {
      const replaces = isTaken(entry)
      const identity = (replaces && entry.inode) || entry.real
      if (tx.written.has(identity) || tx.taken.get(entry.real)) return yield* new WrittenTwice({ path: entry.path })
      tx.written.add(identity)
      tx.taken.set(entry.real, true)
      return yield* replaces
        ? prepareReplace(tx, entry, step.content, step.mode)
        : prepareCreate(tx, entry, step.content, step.mode, step.executable)
    }
    if (!isTaken(entry)) yield* entry.mustExist
    if (step._tag === "Chmod") return () => chmod(tx, entry, step.mode)
    if (step._tag === "Remove") {
      tx.taken.set(entry.real, false)
      return (last) => remove(tx, entry, step.recursive ?? false, last)
    }
    if (step._tag === "SetAside") {
      const waiting = tx.litter.beside(step.beside.real)
      // It is the only copy, so it is never swept.
      tx.litter.paths.delete(waiting)
      tx.aside.set(entry.real, waiting)
      tx.taken.set(entry.real, false)
      tx.written.delete(entry.real)
      return () =>
        during("move", entry.path)(Effect.zipRight(tx.fs.rename(entry.real, waiting), restoreFrom(tx, waiting, entry)))
    }
    const { to } = step
    const from = tx.aside.get(entry.real) ?? entry.real
    if (isTaken(to)) return yield* new FileExists({ path: to.path })
    tx.taken.set(from, false).set(to.real, true)
    return () =>
      moveWithParents(tx, from, to.real).pipe(
        Effect.zipRight(onUndo(tx, to.path, tx.fs.rename(to.real, from))),
        Effect.zipRight(entry.kind === "directory" ? followLitter(tx, from, to.real) : Effect.void),
        during("move", entry.path),
      )
  })

const rollBack = (tx: Transaction, cause: Cause.Cause<FileError>): Effect.Effect<never, FileError> =>
  Effect.gen(function* () {
    const paths: Array<string> = []
    for (const { path, run } of tx.undo.toReversed()) if (yield* Effect.isFailure(run)) paths.push(path)
    if (paths.length === 0) return yield* Effect.failCause(cause)
    return yield* new RestoreFailed({ reason: (Cause.squash(cause) as Error).message, paths })
  })

export const commit = (fs: FileSystem, steps: ReadonlyArray<Step>): Effect.Effect<void, FileError> =>
  Effect.suspend(() => {
    const tx: Transaction = {
      fs,
      litter: makeLitter(fs),
      undo: [],
      taken: new Map(),
      written: new Set(),
      aside: new Map(),
    }
    return Effect.forEach(steps, (step) => prepare(tx, step)).pipe(
      Effect.flatMap((all) => Effect.forEach(all, (apply, index) => apply(index === all.length - 1))),
      Effect.catchAllCause((cause) => rollBack(tx, cause)),
      Effect.ensuring(tx.litter.sweep),
      Effect.asVoid,
      Effect.uninterruptible,
    )
  })
