import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import { codeOf, hasCode, reasonOf } from "../../domain/errors/errno.ts"
import { FileSystemFailure } from "../../domain/files/errors.ts"

export { codeOf, hasCode }

/** Restates a failure in terms of the caller's path: Node's message may name a temporary file. */
export const during =
  (action: string, path: string) =>
  <A, R>(work: Effect.Effect<A, PlatformError, R>): Effect.Effect<A, FileSystemFailure, R> =>
    Effect.mapError(work, (error) => {
      const detail = reasonOf(error)
      return new FileSystemFailure({ action, path, code: codeOf(error), detail, cause: error })
    })
