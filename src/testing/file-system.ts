import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { FileSystemLive } from "../platform/file-system.ts"

/** The real file system with some operations replaced, to inject a fault or to hold one up. */
export const patchedFileSystem = (patch: (real: FileSystem) => Partial<FileSystem>): Layer.Layer<FileSystem> =>
  Layer.effect(
    FileSystem,
    Effect.map(FileSystem, (real) => ({ ...real, ...patch(real) })),
  ).pipe(Layer.provide(FileSystemLive))
