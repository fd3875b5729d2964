import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import { codeOf, reasonOf } from "../../domain/errors/errno.ts"
import { FileSystemFailure } from "../../services/files.ts"

/** Restates a failure in terms of the caller's path: Node's message may name a temporary file. */
export const during =
  (action: string, path: string) =>
  <A, R>(work: Effect.Effect<A, PlatformError, R>): Effect.Effect<A, FileSystemFailure, R> =>
    Effect.mapError(
      work,
      (cause) => new FileSystemFailure({ action, path, code: codeOf(cause), detail: reasonOf(cause), cause }),
    )
