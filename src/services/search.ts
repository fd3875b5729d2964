/** The Search service: finds files and text. */
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Budget } from "../domain/budget/budget.ts"
import type { Coverage } from "../domain/coverage/coverage.ts"
import { excerpt } from "../domain/text/clip.ts"

export class SearchFailed extends Data.TaggedError("SearchFailed")<{
  readonly reason: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `the search failed: ${this.reason}`
  }
}

export class SearchTimedOut extends Data.TaggedError("SearchTimedOut")<{ readonly seconds: number }> {
  override get message(): string {
    return `the search did not finish in ${this.seconds} s. Search a smaller path, or run it as a job with bash.`
  }
}

export class Unsearchable extends Data.TaggedError("Unsearchable")<{
  readonly path: string
  readonly reason: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `cannot access path ${this.path}: ${this.reason}. Check it with ls on its parent folder.`
  }
}

export class NotAFolder extends Data.TaggedError("NotAFolder")<{ readonly path: string }> {
  override get message(): string {
    return `${this.path} is not a directory. Give its folder as path, or read it with view.`
  }
}

export class BadPattern extends Data.TaggedError("BadPattern")<{ readonly reason: string; readonly cause?: unknown }> {
  override get message(): string {
    return `invalid regex pattern: ${this.reason}. Correct it, or set literal_text to search for the text as it is.`
  }
}

export class BadGlob extends Data.TaggedError("BadGlob")<{
  readonly glob: string
  readonly reason: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `invalid glob ${excerpt(this.glob, 100)}: ${this.reason}. Use *, **, ?, [a-z] and {a,b}; a backslash makes the next character literal.`
  }
}

export type SearchError = SearchFailed | SearchTimedOut | Unsearchable | NotAFolder | BadPattern | BadGlob

export interface Area {
  /** An absolute path. */
  readonly path: string
  readonly includeIgnored?: boolean | undefined
}

export interface Paging {
  readonly offset: number
  readonly limit: number
  /** What the caller can show: the search may stop once it has more. */
  readonly budget: Budget
}

export interface GrepQuery extends Area {
  readonly pattern: string
  readonly include?: string | undefined
  readonly literal?: boolean | undefined
  readonly ignoreCase?: boolean | undefined
  readonly multiline?: boolean | undefined
  /** The name of a WHATWG encoding. Every file is decoded from it, unless it has the mark of UTF-16. */
  readonly encoding?: string | undefined
  /** Lines around each hit. */
  readonly context?: number | undefined
  /** One hit a file, with only its path. */
  readonly filesOnly?: boolean | undefined
}

export interface Line {
  /** Counted from 1. */
  readonly line: number
  /** The line without its ending. A very long one is cut. */
  readonly text: string
}

export interface Occurrence extends Line {
  readonly path: string
}

/** Within a page, a line of context belongs to one hit only. */
export interface Hit extends Occurrence {
  readonly before: ReadonlyArray<Line>
  readonly after: ReadonlyArray<Line>
}

export interface Page {
  readonly hits: ReadonlyArray<Hit>
  /** Hits that lay before the offset. */
  readonly passed: number
  readonly more: boolean
  /** What could not be searched. If nothing was found, also what was passed over. */
  readonly coverage: Coverage
}

export interface TreeQuery extends Area {
  readonly depth: number
  /** Globs for entries to leave out. */
  readonly ignore: ReadonlyArray<string>
  readonly limit: number
  readonly budget: Budget
  /** The most text that an entry can take of the budget. The top level is 1. */
  readonly longestLine: (entry: TreeEntry, level: number) => string
}

export interface TreeEntry {
  readonly name: string
  readonly kind: "file" | "link" | "folder" | "ignored" | "unreadable"
  readonly children: ReadonlyArray<TreeEntry>
  /** Whether it has entries that did not fit. */
  readonly cut: boolean
}

export interface Tree extends TreeEntry {
  /** An index of git that could not be read. If the tree is empty, also the files that were ignored. */
  readonly coverage: Coverage
}

export interface Sources {
  /** An absolute path: a folder, or one file. */
  readonly path: string
  /** Name endings such as ".go". Absent: every file. */
  readonly extensions?: ReadonlyArray<string> | undefined
}

/** What a search found, and what it could not read or decode. Ignored files, binary files and links are no gap here. */
export interface Covered<A> {
  readonly found: ReadonlyArray<A>
  readonly coverage: Coverage
}

export interface RepositoryFiles {
  /** The top of the work tree. Ends in a slash. */
  readonly top: string
  readonly index: string
  /** The folder that holds the objects and the configuration. */
  readonly common: string
}

/** The ignore rule for the entries of one folder, for a walk that is not a search. Paths are real and absolute. */
export interface IgnoreRule {
  readonly ignores: (path: string, isFolder: boolean) => boolean
  /** The rule in a subfolder, given those of `ruleNames` that it holds. */
  readonly inside: (folder: string, ruleNames: ReadonlyArray<string>) => Effect.Effect<IgnoreRule>
  /** Those around the folder, outermost first. */
  readonly repositories: ReadonlyArray<RepositoryFiles>
}

/** Finds files and text, by one ignore rule. Paths are absolute, and results come in a stable order. */
export class Search extends Context.Tag("bezalel/Search")<
  Search,
  {
    readonly tree: (query: TreeQuery) => Effect.Effect<Tree, SearchError>
    /** Hits with only their paths. */
    readonly glob: (pattern: string, area: Area, paging: Paging) => Effect.Effect<Page, SearchError>
    readonly grep: (query: GrepQuery, paging: Paging) => Effect.Effect<Page, SearchError>
    readonly files: (sources: Sources) => Effect.Effect<Covered<string>, SearchError>
    /** Every line that holds `word` literally, as a whole word. */
    readonly occurrences: (word: string, sources: Sources) => Effect.Effect<Covered<Occurrence>, SearchError>
    readonly ruleAt: (folder: string) => Effect.Effect<IgnoreRule>
    /** The names that change the ignore rule in the folder that holds them. */
    readonly ruleNames: ReadonlyArray<string>
  }
>() {}
