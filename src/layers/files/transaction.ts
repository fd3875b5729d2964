/** The state of one commit, and the way back from it. */
import { dirname } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { ChangedByAnother, type FileError, RestoreFailed } from "../../domain/files/errors.ts"
import type { Io } from "./entry.ts"
import { hasCode } from "./failure.ts"
import { makeTempFiles, type TempFiles } from "./temp-files.ts"

/** How to take back one step. */
export interface Undo {
  /** As results show it. */
  readonly path: string
  /** False if another writer has been there since. Its work is then left as it is. */
  readonly isSafe?: Effect.Effect<boolean, PlatformError>
  readonly run: Effect.Effect<void, PlatformError>
  /** The file that `run` puts back. It is kept if that does not happen, as it may be the only copy. */
  readonly backup?: string
}

export interface Transaction extends Io {
  /** With only one step, nothing can fail after it, so it needs no costly backup. */
  readonly hasOneStep: boolean
  readonly tempFiles: TempFiles
  readonly undos: Array<Undo>
  readonly madeFolders: Array<string>
  /** Real paths that the steps staged so far leave taken (true) or free (false). */
  readonly taken: Map<string, boolean>
  /** Real paths, or for files with hard links their inodes, that those steps write. */
  readonly written: Set<string>
  /** Where files that were set aside wait, by their real paths. */
  readonly aside: Map<string, string>
}

/** A step that is ready, and has changed nothing yet. */
export interface Staged {
  /** As results show it. */
  readonly path: string
  /** The temporary file that `apply` puts in place. It must be on the disk by then. */
  readonly temporary?: string
  /** An early look for other writers, which spares a rollback. `apply` looks again. */
  readonly check?: Effect.Effect<void, FileError>
  /** Makes the change, and records how to undo it. */
  readonly apply: Effect.Effect<void, FileError>
}

export const beginTransaction = (io: Io, stepCount: number): Transaction => ({
  ...io,
  hasOneStep: stepCount === 1,
  tempFiles: makeTempFiles(io.fs),
  undos: [],
  madeFolders: [],
  taken: new Map(),
  written: new Set(),
  aside: new Map(),
})

export const onUndo = (tx: Transaction, undo: Undo): Effect.Effect<void> => Effect.sync(() => void tx.undos.push(undo))

const makeFolder = (tx: Transaction, folder: string): Effect.Effect<void, PlatformError> => {
  const make = tx.fs.makeDirectory(folder).pipe(
    Effect.tap(() => tx.madeFolders.push(folder)),
    // Another call may have put a file in it since; then it stays.
    Effect.zipRight(onUndo(tx, { path: folder, run: Effect.ignore(tx.disk.removeEmptyFolder(folder)) })),
    Effect.catchIf(hasCode("EEXIST"), () => Effect.void),
  )
  return Effect.catchIf(make, hasCode("ENOENT"), () => Effect.zipRight(makeFolder(tx, dirname(folder)), make))
}

/** Runs `create`. If the folder of `path` is missing, makes it and runs `create` again. */
export const withParents = <A>(
  tx: Transaction,
  path: string,
  create: Effect.Effect<A, PlatformError>,
): Effect.Effect<A, PlatformError> =>
  Effect.catchIf(create, hasCode("ENOENT"), () => Effect.zipRight(makeFolder(tx, dirname(path)), create))

/** Gives what to tell the caller if the step stays as it is. */
const undoStep = (tx: Transaction, { path, isSafe, run, backup }: Undo): Effect.Effect<string | undefined> =>
  Effect.gen(function* () {
    if (backup) tx.tempFiles.paths.delete(backup)
    const undone = yield* Effect.either(
      Effect.tap(isSafe ?? Effect.succeed(true), (safe) => (safe ? run : Effect.void)),
    )
    if (undone._tag === "Right" && undone.right) return undefined
    const facts = [
      undone._tag === "Right" && "another process wrote to it after this change, so it was left as it is",
      backup && `its old content is in ${backup}`,
    ].filter(Boolean)
    return facts.length > 0 ? `${path} (${facts.join("; ")})` : path
  })

/** Undoes the steps made so far, last first, and fails with the cause. */
export const rollBack = (tx: Transaction, cause: Cause.Cause<FileError>): Effect.Effect<never, FileError> =>
  Effect.gen(function* () {
    const paths: Array<string> = []
    for (const undo of tx.undos.toReversed()) {
      const left = yield* undoStep(tx, undo)
      if (left) paths.push(left)
    }
    if (paths.length === 0) return yield* Effect.failCause(cause)
    const error = Cause.squash(cause) as Error
    const reason = error instanceof ChangedByAnother ? error.fact : error.message
    return yield* new RestoreFailed({ reason, paths, cause: error })
  })
