/** What language servers tell about symbols, beyond where they are used. */
import * as Data from "effect/Data"
import type { Declared } from "../text/declaration.ts"
import type { TextEdit } from "../text/text-edits.ts"
import type { Place } from "./lsp-pool.ts"

export class RenameRefused extends Data.TaggedError("RenameRefused")<{ readonly reason: string }> {
  override get message(): string {
    return `nothing was renamed: ${this.reason}`
  }
}

export interface Described {
  readonly name: string
  /** The lines of each declaration, the fullest first. */
  readonly sources: ReadonlyArray<{
    readonly place: Place
    readonly first: number
    readonly lines: ReadonlyArray<string>
  }>
  /** Its type and documentation. */
  readonly hover: string
}

export interface FileOutline {
  /** What the offsets of the symbols refer to. */
  readonly text: string
  /** In the order of the file, each before its members. */
  readonly symbols: ReadonlyArray<Declared>
}

export interface Match extends Place {
  readonly name: string
  readonly kind: string
}

export interface Matches {
  readonly matches: ReadonlyArray<Match>
  readonly doubts: ReadonlyArray<string>
}

export type Direction = "incoming" | "outgoing"

export interface Calls {
  readonly name: string
  readonly definition: Place
  /** Each call, with the function at its other end. Undefined if the symbol is not one that can be called. */
  readonly calls: ReadonlyArray<{ readonly other: Match; readonly at: Place }> | undefined
}

export interface RenamePlan {
  /** `text` is what the edits were computed on. */
  readonly files: ReadonlyArray<{
    readonly path: string
    readonly text: string
    readonly edits: ReadonlyArray<TextEdit>
  }>
  /** Made after the edits. */
  readonly moves: ReadonlyArray<{ readonly from: string; readonly to: string }>
  /** Folders whose files are all among the moves. */
  readonly vacated: ReadonlyArray<string>
  /** Code that keeps the old name, and may mean the symbol. */
  readonly kept: ReadonlyArray<Place>
  /** Places that the server cannot see into, which are renamed by their text. */
  readonly textual: ReadonlyArray<Place>
}
