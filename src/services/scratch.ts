import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

export class ScratchUnavailable extends Data.TaggedError("ScratchUnavailable")<{ readonly reason: string }> {
  override get message(): string {
    return `cannot write to the temporary folder: ${this.reason}. Free some space, or give the server a writable TMPDIR.`
  }
}

/** A file that counts against the shared budget. Its methods are synchronous, for use while output arrives. */
export interface ScratchFile {
  readonly path: string
  /** Claims more bytes, removing the oldest finished files if need be. False when the budget is spent. */
  readonly grow: (bytes: number) => boolean
  /** Marks the file as finished: from now on it expires, or gives way to newer ones. */
  readonly finish: () => void
}

/** Private temporary files outside the workspace, bounded in size and age, and removed at exit. */
export class Scratch extends Context.Tag("bezalel/Scratch")<
  Scratch,
  {
    /** A new path that ends in `name`. Throws if the folder cannot be made. */
    readonly unsafePath: (name: string) => string
    /** As `unsafePath`, for a file that is kept for later reading. */
    readonly unsafeFile: (name: string) => ScratchFile
    /** Keeps the text in a new file whose path ends in `name`, and gives that path. */
    readonly save: (name: string, text: string) => Effect.Effect<string, ScratchUnavailable>
    /** As `save`, for a file that a child process reads: it is outside the budget, and goes when the scope closes. */
    readonly lend: (name: string, text: string) => Effect.Effect<string, ScratchUnavailable, Scope.Scope>
  }
>() {}
