import * as Data from "effect/Data"

/** A command cannot go on because of how it was invoked or configured. Shown as one line. */
export class UsageError extends Data.TaggedError("UsageError")<{ readonly problem: string }> {
  override get message(): string {
    return this.problem
  }
}

export const firstLine = (error: unknown): string =>
  (error instanceof Error ? error.message : String(error)).split("\n", 1)[0] as string
