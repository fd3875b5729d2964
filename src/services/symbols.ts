/** What language servers tell about symbols. */

import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import type { Coverage } from "../domain/coverage/coverage.ts"
import type { Listed } from "../domain/symbols/code-action.ts"
import type { Declared, Extent } from "../domain/symbols/declaration.ts"
import type { EditRefused } from "../domain/symbols/declaration-edit.ts"
import type { Source } from "../domain/symbols/syntax.ts"
import type { TextEdit } from "../domain/symbols/text-edits.ts"
import type { LspError } from "./lsp-errors.ts"
import type { Covered } from "./search.ts"

/** Lines and columns count from 1, columns in UTF-16 units, after any byte order mark. Paths are absolute. */
export interface Place {
  readonly path: string
  readonly line: number
  readonly column: number
}

/** There is no column where a search has only found the line. */
export type Mention = Omit<Place, "column"> & { readonly column?: number }

export interface SymbolQuery {
  /** A name, which may be qualified: `Class.method`, `module.function`, `Type::method`. */
  readonly symbol: string
  /** A file or folder in which the symbol is declared or used. */
  readonly path: string
  readonly line?: number | undefined
}

export interface Reference extends Place {
  /** The line. */
  readonly text: string
  /** For a member that implements another, the name of its type. */
  readonly owner?: string | undefined
}

export interface ResolvedSymbol {
  /** With the names of what contains it, where the server gives them. */
  readonly name: string
  readonly definition: Place
  /** Where the name is written and the server knows it: the place to put further questions about this symbol. */
  readonly anchor: Place
  /** In the whole project, declarations included. */
  readonly references: ReadonlyArray<Reference>
}

export interface Resolution<A = ResolvedSymbol> {
  readonly symbols: ReadonlyArray<A>
  /** How often the name is written in the files that were searched, in comments and strings too. */
  readonly mentions: number
  /** Where a text file holds the name, and no server has listed the place or shown that it means another symbol. */
  readonly unexplained: ReadonlyArray<Mention>
  /** Names those places, and any other reason why symbols or references may be missing. */
  readonly coverage: Coverage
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

/** The declarations of one name in a file. */
export interface Declarations {
  /** What the offsets refer to. */
  readonly source: Source
  readonly found: ReadonlyArray<{ readonly chain: ReadonlyArray<string>; readonly extent: Extent }>
}

export interface Match extends Place {
  readonly name: string
  readonly kind: string
}

export type Direction = "incoming" | "outgoing"

export interface Calls {
  readonly name: string
  readonly definition: Place
  /** Each call, with the function at its other end. Undefined if the symbol is not one that can be called. */
  readonly calls: ReadonlyArray<{ readonly other: Match; readonly at: Place }> | undefined
}

/** Places as they will be after a rename, in the files that already use the new name. */
export interface PossibleClashes {
  readonly renamed: ReadonlyArray<Place>
  /** Where the new name already meant something else. */
  readonly others: ReadonlyArray<Place>
}

export interface Move {
  readonly from: string
  readonly to: string
}

/** A server's change to files, which is carried out whole or not at all. */
export interface FilePlan {
  /** `text` is what the edits were computed on. A new file must not exist, and its edits are on an empty text. */
  readonly files: ReadonlyArray<{
    readonly path: string
    readonly text: string
    readonly edits: ReadonlyArray<TextEdit>
    readonly isNew?: boolean
  }>
  /** Made after the edits. */
  readonly moves: ReadonlyArray<Move>
  /** Moves of folders whose content is all among `moves`. */
  readonly vacated: ReadonlyArray<Move>
  readonly removed?: ReadonlyArray<string>
}

export const isEmpty = ({ files, moves, removed = [] }: FilePlan): boolean =>
  files.length + moves.length + removed.length === 0

export interface CoveredPlan extends FilePlan {
  /** What the change may have missed, by the paths after the moves. */
  readonly coverage: Coverage
}

/** Without a line or a text, it is the whole file. */
export interface SelectedCode {
  readonly path: string
  readonly line?: number | undefined
  readonly endLine?: number | undefined
  /** It must be written once in those lines, or in the file. */
  readonly text?: string | undefined
}

export interface CodeActions {
  readonly found: ReadonlyArray<Listed>
  /** How many were left out, since they run a command whose effect could not be taken back. */
  readonly withheld: number
  readonly coverage: Coverage
}

export interface RenamePlan extends FilePlan {
  /** The places that keep the old name and may mean the symbol, by their paths after the moves. */
  readonly coverage: Coverage
  readonly possibleClashes: PossibleClashes
}

export class Symbols extends Context.Tag("bezalel/Symbols")<
  Symbols,
  {
    /** Every distinct symbol that the query names. */
    readonly resolve: (query: SymbolQuery) => Effect.Effect<Resolution, LspError>
    /** As `resolve`, but each symbol's `references` are what implements it. */
    readonly implementations: (query: SymbolQuery) => Effect.Effect<Resolution, LspError>
    /** The declarations that the query names, without a search for their uses. */
    readonly define: (query: SymbolQuery) => Effect.Effect<Resolution<Described>, LspError>
    readonly calls: (query: SymbolQuery, direction: Direction) => Effect.Effect<Resolution<Calls>, LspError>
    readonly outline: (path: string) => Effect.Effect<FileOutline, LspError>
    readonly declarations: (path: string, symbol: string) => Effect.Effect<Declarations, LspError>
    /** Declarations in a file or folder whose names match, the best first. */
    readonly findSymbols: (path: string, query: string) => Effect.Effect<Covered<Match>, LspError>
    /** Changes nothing. `unexplained` comes from the symbol's resolution. */
    readonly planRename: (
      symbol: ResolvedSymbol,
      newName: string,
      unexplained: ReadonlyArray<Mention>,
    ) => Effect.Effect<RenamePlan, LspError | EditRefused>
    /** Of a file or folder. Changes nothing. */
    readonly planMove: (move: Move) => Effect.Effect<CoveredPlan, LspError | EditRefused>
    readonly codeActions: (selection: SelectedCode) => Effect.Effect<CodeActions, LspError | EditRefused>
    /** `action` is a title, or a kind that only one action has. Changes nothing. */
    readonly planCodeAction: (
      selection: SelectedCode,
      action: string,
    ) => Effect.Effect<CoveredPlan & { readonly title: string }, LspError | EditRefused>
    /** After a rename, a place at which the renamed symbol and another of its new name have become one. */
    readonly findClash: (possibleClashes: PossibleClashes) => Effect.Effect<Option.Option<Place>, LspError>
  }
>() {}
