import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"

export class SearchFailed extends Data.TaggedError("SearchFailed")<{ readonly reason: string }> {
  override get message(): string {
    return `the search failed: ${this.reason}`
  }
}

export type SearchError = SearchFailed

export interface Sources {
  /** An absolute path: a folder, or one file. */
  readonly path: string
  /** Name endings such as ".go". Absent: every file. */
  readonly extensions?: ReadonlyArray<string> | undefined
}

export interface Occurrence {
  readonly path: string
  /** Counted from 1. */
  readonly line: number
  /** The line without its ending. A very long one is cut. */
  readonly text: string
}

/** Finds files and text, by one ignore rule. Paths are absolute, and results come in a stable order. */
export class Search extends Context.Tag("bezalel/Search")<
  Search,
  {
    readonly files: (sources: Sources) => Effect.Effect<ReadonlyArray<string>, SearchError>
    /** Every line that holds `word` literally, as a whole word. */
    readonly occurrences: (word: string, sources: Sources) => Effect.Effect<ReadonlyArray<Occurrence>, SearchError>
  }
>() {}
