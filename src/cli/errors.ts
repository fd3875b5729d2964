/** How a command fails. `main.ts` prints the message as one line. */
import { isPlatformError } from "@effect/platform/Error"
import * as Data from "effect/Data"

/** A command cannot go on because of how it was called or configured. */
export class UsageError extends Data.TaggedError("UsageError")<{ readonly problem: string; readonly cause?: unknown }> {
  override get message(): string {
    return this.problem
  }
}

/** The first line of an error's message. For an error of the FileSystem service, that of the system's own error. */
export const firstLine = (error: unknown): string => {
  if (isPlatformError(error) && error.cause) return firstLine(error.cause)
  const [line = ""] = (error instanceof Error ? error.message : String(error)).split("\n", 1)
  return line
}

/** Wraps an error, and puts `subject` before its message: "config file a.yaml: not valid YAML". */
export const usageErrorAbout =
  (subject: string) =>
  (cause: unknown): UsageError =>
    new UsageError({ problem: `${subject}: ${firstLine(cause)}`, cause })
