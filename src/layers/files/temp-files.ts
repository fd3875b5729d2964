/** The temporary files of one change: new content on its way in, and backups of what it replaces. */
import { randomUUID } from "node:crypto"
import { dirname, join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import type { File, FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"

export interface TempFiles {
  /** What `removeAll` will remove. Take a path out to keep its file. */
  readonly paths: Set<string>
  /** A new name in the folder of `path`. */
  readonly beside: (path: string) => string
  readonly removeAll: Effect.Effect<void>
}

export const makeTempFiles = (fs: FileSystem): TempFiles => {
  const paths = new Set<string>()
  const remove = (path: string): Effect.Effect<void> =>
    Effect.catchAll(fs.remove(path, { recursive: true, force: true }), (error) =>
      hasCode("ENOTDIR")(error) ? Effect.void : Effect.logWarning(`cannot remove the temporary file ${path}`),
    )
  return {
    paths,
    beside: (path) => {
      const temporary = join(dirname(path), `.bezalel-${randomUUID()}.tmp`)
      paths.add(temporary)
      return temporary
    },
    removeAll: Effect.suspend(() => Effect.forEach(paths, remove, { discard: true })),
  }
}

interface Purpose {
  /** Whether it will replace a file, whose folder must then exist. */
  readonly replaces: boolean
  /** Whether it gets its permissions later. Until then, only its owner may read it. */
  readonly isPrivate: boolean
}

const neverMade = hasCode("ENOENT", "ENOTDIR", "EACCES", "EPERM", "EROFS")

/**
 * Has `create` make a temporary file in the nearest directory that exists, so that parents are made only by the commit.
 */
export const makeTemporary = <A, R>(
  tempFiles: TempFiles,
  near: string,
  purpose: Purpose,
  create: (path: string, options: { readonly flag: "wx"; readonly mode: number }) => Effect.Effect<A, PlatformError, R>,
): Effect.Effect<{ readonly path: string; readonly file: A }, PlatformError, R> =>
  Effect.suspend(() => {
    const path = tempFiles.beside(near)
    return create(path, { flag: "wx", mode: purpose.isPrivate ? 0o600 : 0o666 }).pipe(
      Effect.map((file) => ({ path, file })),
      Effect.tapError((error) => Effect.sync(() => neverMade(error) && tempFiles.paths.delete(path))),
      Effect.catchIf(
        (error) => !purpose.replaces && hasCode("ENOENT", "ENOTDIR")(error) && dirname(near) !== "/",
        () => makeTemporary(tempFiles, dirname(near), purpose, create),
      ),
    )
  })

/** `writeAll` takes an empty write for a failure. */
export const append = (file: File, bytes: Uint8Array): Effect.Effect<void, PlatformError> =>
  bytes.length === 0 ? Effect.void : file.writeAll(bytes)
