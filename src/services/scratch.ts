/** The contract for temporary files. */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { ScratchUnavailable } from "../domain/errors/shell.ts"

export { ScratchUnavailable }

/** A file that counts against the shared limit on disk space. Its methods are synchronous, for use while output arrives. */
export interface ScratchFile {
  readonly path: string
  /** Claims more bytes, removing the oldest finished files if need be. False when no space is left. */
  readonly grow: (bytes: number) => boolean
  /** Marks the file as finished: from now on it expires, or is removed to make space. */
  readonly finish: () => void
}

/** Private temporary files outside the workspace, bounded in size and age, and removed at exit. */
export class Scratch extends Context.Tag("bezalel/Scratch")<
  Scratch,
  {
    /** Names a new file whose path ends in `name`. Throws if the folder cannot be made. */
    readonly unsafeFile: (name: string) => ScratchFile
    /** Writes the text, through `FileSystem`, to a new file whose path ends in `name`. Gives that path. */
    readonly save: (name: string, text: string) => Effect.Effect<string, ScratchUnavailable>
    /** A file on the real disk for a child process to read. It is outside the limit, and is removed when the scope closes. */
    readonly lend: (name: string, text: string) => Effect.Effect<string, ScratchUnavailable, Scope.Scope>
  }
>() {}
