import { FileSystem, make } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { FileSystemLive } from "../platform/file-system.ts"

/** The real file system with some operations replaced, to inject a fault or to hold one up. */
export const patchedFileSystem = (patch: (real: FileSystem) => Partial<FileSystem>): Layer.Layer<FileSystem> =>
  Layer.effect(
    FileSystem,
    Effect.map(FileSystem, (real) => {
      const replaced = patch(real)
      // `make` builds methods such as `exists` and `stream` anew, on top of the replaced ones.
      return { ...make({ ...real, ...replaced }), ...replaced }
    }),
  ).pipe(Layer.provide(FileSystemLive))
