import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import { plainReason } from "../../domain/errors/errno.ts"
import { FileSystemFailure } from "../../services/file-errors.ts"

const CODES: Readonly<Record<string, string>> = {
  NotFound: "ENOENT",
  PermissionDenied: "EACCES",
  AlreadyExists: "EEXIST",
}

export const codeOf = (error: PlatformError): string =>
  (error.cause as NodeJS.ErrnoException | undefined)?.code ??
  (error._tag === "SystemError" ? (CODES[error.reason] ?? error.reason) : "EINVAL")

export const hasCode =
  (...codes: ReadonlyArray<string>) =>
  (error: PlatformError): boolean =>
    codes.includes(codeOf(error))

/** Restates a failure in terms of the caller's path: Node's message may name a temporary file. */
export const during =
  (action: string, path: string) =>
  <A, R>(work: Effect.Effect<A, PlatformError, R>): Effect.Effect<A, FileSystemFailure, R> =>
    Effect.mapError(work, (error) => {
      const detail = plainReason(error.description ?? error.message)
      return new FileSystemFailure({ action, path, code: codeOf(error), detail, cause: error })
    })
