/** Puts new content in a temporary file, from where one rename can make it the real one. */
import { randomUUID } from "node:crypto"
import { dirname, join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import type { File, FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { OpenEntry } from "./entry.ts"
import { hasCode } from "./failure.ts"

/** Temporary files. Those still in `paths` are removed by `sweep`. */
export interface Litter {
  readonly paths: Set<string>
  readonly beside: (path: string) => string
  readonly sweep: Effect.Effect<void>
}

export const makeLitter = (fs: FileSystem): Litter => {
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
    sweep: Effect.suspend(() => Effect.forEach(paths, remove, { discard: true })),
  }
}

const neverMade = hasCode("ENOENT", "ENOTDIR", "EACCES", "EPERM", "EROFS")

/**
 * Has `create` make a temporary file in the nearest directory that exists, so that parents are made only by the commit.
 */
export const makeTemporary = <A, R>(
  litter: Litter,
  near: string,
  replaces: boolean,
  create: (path: string, options: { readonly flag: "wx"; readonly mode: number }) => Effect.Effect<A, PlatformError, R>,
): Effect.Effect<{ readonly path: string; readonly file: A }, PlatformError, R> =>
  Effect.suspend(() => {
    const path = litter.beside(near)
    // The content of a private file must not be readable on its way there.
    return create(path, { flag: "wx", mode: replaces ? 0o600 : 0o666 }).pipe(
      Effect.map((file) => ({ path, file })),
      Effect.tapError((error) => Effect.sync(() => neverMade(error) && litter.paths.delete(path))),
      Effect.catchIf(
        (error) => !replaces && hasCode("ENOENT", "ENOTDIR")(error) && dirname(near) !== "/",
        () => makeTemporary(litter, dirname(near), replaces, create),
      ),
    )
  })

/** `writeAll` takes an empty write for a failure. */
export const append = (file: File, bytes: Uint8Array): Effect.Effect<void, PlatformError> =>
  bytes.length === 0 ? Effect.void : file.writeAll(bytes)

/** Gives the temporary file the owner and mode of the one that it replaces. False if that is not allowed. */
export const inherit = (
  fs: FileSystem,
  temporary: string,
  old: File.Info | undefined,
  mode: number | undefined,
): Effect.Effect<boolean, PlatformError> =>
  Effect.gen(function* () {
    const wanted = mode ?? (old && old.mode & 0o7777)
    // The owner goes first, since changing it clears the set-id bits.
    if (old)
      yield* fs.chown(
        temporary,
        Option.getOrElse(old.uid, () => -1),
        Option.getOrElse(old.gid, () => -1),
      )
    if (wanted !== undefined) yield* fs.chmod(temporary, wanted)
    return true
  }).pipe(
    Effect.catchIf(
      (error) => old !== undefined && hasCode("EPERM", "EACCES", "EINVAL", "ENOTSUP", "ENOSYS")(error),
      () => Effect.succeed(false),
    ),
  )

/** A rename needs no right to the file that it replaces, so that right is checked here. */
export const mustBeWritable = (fs: FileSystem, { real, info, mode }: OpenEntry): Effect.Effect<void, PlatformError> =>
  !info || (Option.getOrUndefined(info.uid) === process.geteuid?.() && mode & 0o200)
    ? Effect.void
    : fs.access(real, { writable: true })
