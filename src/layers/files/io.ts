/** How this layer reaches the disk, and reports what fails there. */
import type { PlatformError } from "@effect/platform/Error"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { codeOf, reasonOf } from "../../domain/errors/errno.ts"
import type { Disk } from "../../platform/disk.ts"
import { FileSystemFailure } from "../../services/files.ts"

export interface Io {
  readonly fs: FileSystem
  readonly disk: Disk["Type"]
}

/** Work on the disk, whose failure is still in the system's words. */
export type DiskEffect<A = void, R = never> = Effect.Effect<A, PlatformError, R>

/** Restates a failure in terms of the caller's path: Node's message may name a temporary file. */
export const during =
  (action: string, path: string) =>
  <A, R>(work: DiskEffect<A, R>): Effect.Effect<A, FileSystemFailure, R> =>
    Effect.mapError(
      work,
      (cause) => new FileSystemFailure({ action, path, code: codeOf(cause), detail: reasonOf(cause), cause }),
    )
