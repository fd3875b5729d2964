/** Reads the errors of system calls. */
import type { PlatformError } from "@effect/platform/Error"

/** Node words a system error as `CODE: reason, call 'path'`. This gives the reason alone, or else the whole message. */
export const plainReason = (message: string): string => /\bE[A-Z]+: ([^,]+),/.exec(message)?.[1] ?? message

export const reasonOf = (error: PlatformError): string => plainReason(error.description ?? error.message)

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
