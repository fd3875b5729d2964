/** How starting a command, typing into its terminal, or writing a temporary file for it can fail. */
import * as Data from "effect/Data"

interface Failure {
  readonly reason: string
  readonly cause?: unknown
}

export class CannotStart extends Data.TaggedError("CannotStart")<Failure> {
  override get message(): string {
    return `the command was not started: ${this.reason}`
  }
}

export const cannotStart = (cause: unknown): CannotStart => new CannotStart({ reason: (cause as Error).message, cause })

export class CannotType extends Data.TaggedError("CannotType")<Failure> {
  override get message(): string {
    return this.reason
  }
}

export class ScratchUnavailable extends Data.TaggedError("ScratchUnavailable")<Failure> {
  override get message(): string {
    return `cannot write to the temporary folder: ${this.reason}. Free some space, or give the server a writable TMPDIR.`
  }
}

export const scratchUnavailable = (cause: unknown): ScratchUnavailable =>
  new ScratchUnavailable({ reason: (cause as Error).message, cause })
