/** What the workspace needs from Node beyond the platform's FileSystem layer. */
import { realpath, rmdir } from "node:fs/promises"
import { type PlatformError, SystemError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

const native =
  <A>(method: string, call: (path: string) => Promise<A>) =>
  (path: string): Effect.Effect<A, PlatformError> =>
    Effect.tryPromise({
      try: () => call(path),
      catch: (cause) => {
        const { code, message } = cause as NodeJS.ErrnoException
        const reason = code === "ENOENT" ? "NotFound" : "Unknown"
        return new SystemError({
          module: "FileSystem",
          method,
          reason,
          pathOrDescriptor: path,
          description: message,
          cause,
        })
      },
    })

/** The service can remove a directory only with its content, which would take a file that has just arrived in it. */
export const removeIfEmpty: (path: string) => Effect.Effect<void, PlatformError> = native("rmdir", rmdir)

/** The platform's layer, with a `realPath` that takes one trip to the thread pool, not one for each part of the path. */
export const FileSystemLive: Layer.Layer<FileSystem> = Layer.effect(
  FileSystem,
  Effect.map(FileSystem, (fs) => ({ ...fs, realPath: native("realPath", (path) => realpath(path)) })),
).pipe(Layer.provide(NodeFileSystem.layer))
