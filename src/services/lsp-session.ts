/** One running language server, as `LspPool` lends it. */
import type * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import type { LspDiagnostics, Problem } from "../domain/lsp/problems.ts"
import type { Outline } from "../domain/symbols/outline.ts"
import type { FileChange } from "./file-tree.ts"
import type { ConnectionClosed, SessionError, SourceUnreadable } from "./lsp-errors.ts"
import type { LanguageServerConfig } from "./settings.ts"

/** The methods that a server may lack, each with the capability that announces it. */
export const OPTIONAL_METHODS = {
  "textDocument/references": "referencesProvider",
  "textDocument/definition": "definitionProvider",
  "textDocument/documentSymbol": "documentSymbolProvider",
  "textDocument/hover": "hoverProvider",
  "textDocument/selectionRange": "selectionRangeProvider",
  "textDocument/prepareCallHierarchy": "callHierarchyProvider",
  "textDocument/rename": "renameProvider",
  "textDocument/implementation": "implementationProvider",
  "textDocument/codeAction": "codeActionProvider",
  "codeAction/resolve": "codeActionProvider.resolveProvider",
  "workspace/willRenameFiles": "workspace.fileOperations.willRename",
  "workspace/symbol": "workspaceSymbolProvider",
} as const

export type OptionalMethod = keyof typeof OPTIONAL_METHODS

/** The ways in which servers differ that matter outside the pool. Each server's adapter overrides these. */
export abstract class ServerTraits {
  /** One symbol may be declared in several places, and the server leads from each to another. */
  readonly redeclares: boolean = false
  /** It knows every method that overrides or implements another, and renames them together or refuses. */
  readonly followsImplementations: boolean = false
  /** A use inside a macro is listed at the macro's call, and is not renamed. */
  readonly skipsMacros: boolean = false
  /** An import that cannot be resolved is given as its own definition, and only the lack of a hover tells it apart. */
  readonly definesBrokenImports: boolean = false
  /** The search for symbols stops at this many, with no sign. */
  readonly maxMatches: number = Infinity
  /** The search for symbols covers only those projects, marked by one of these files, of which a file has been opened. */
  readonly projectMarkers: ReadonlyArray<string> = []
  /** Extensions of files that can import the server's files, but that it does not check. */
  readonly foreignImporters: ReadonlyArray<string> = []
  /** The `containerName` of a symbol that a search found is one that callers would write. */
  readonly namesContainers: boolean = true
  /** Matches a refusal which only says that there is no such symbol at the place that was asked about. */
  readonly noSymbolRefusal: RegExp | undefined = undefined
  /** Commands of code actions whose only effect is to send us an edit. No other command is ever run. */
  readonly editCommands: ReadonlyArray<string> = []
  /** Commands that come with a code action's edit, and that the edit is complete without. */
  readonly optionalCommands: ReadonlyArray<string> = []
  /** An import is a path in quotation marks, and not a name in the code. */
  readonly importsByPath: boolean = false
  /** It updates imports only for a move into a folder that it knows. */
  readonly needsDestinationFolder: boolean = false
  /** The kind of a symbol that a search found, if the server's own is wrong. `lines` gives those of its file. */
  abstract correctKind(
    symbol: Lsp.SymbolInformation,
    lines: Effect.Effect<ReadonlyArray<string>>,
  ): Effect.Effect<string | undefined>
  /** The word by which other files import this one. */
  abstract importName(path: string): string

  /**
   * Whether the server answers as before this file was changed, once it is sent the earlier text of its own sources. It
   * does not if it reads the file from the disk all the same.
   */
  canBeShownPast(_path: string, _exists: boolean): boolean {
    return false
  }
}

/** A server that pushes diagnostics in stages can give its first error well before its last. */
export type WaitFor = "all" | "first error"

export interface Session {
  readonly server: LanguageServerConfig
  readonly traits: ServerTraits
  readonly isLoading: boolean
  /** Whether we can ask for diagnostics, and need not wait until the server pushes them. */
  readonly pullsDiagnostics: boolean
  /** How many files to diagnose at a time. */
  readonly parallelChecks: number
  supports(method: OptionalMethod): boolean
  /** Tells the server of every change on disk. The pool does this before it lends the session. */
  sync(): Effect.Effect<void, ConnectionClosed>
  /** Tells the server of new empty folders, which `sync` does not. */
  announceFolders(paths: ReadonlyArray<string>): Effect.Effect<void>
  /** Waits until the server has loaded enough to answer for the whole project. */
  whenLoaded(): Effect.Effect<void, ConnectionClosed>
  /** A request about a file, which is open for as long as the request takes. */
  ask<A>(method: string, path: string, params?: object): Effect.Effect<A | null, SessionError>
  /** A request that needs no open file. */
  askProject<A>(method: string, params: object): Effect.Effect<A | null, SessionError>
  read(path: string): Effect.Effect<string, SourceUnreadable>
  outline(path: string): Effect.Effect<Outline, SessionError>
  diagnose(path: string, waitFor?: WaitFor): Effect.Effect<ReadonlyArray<Problem>, SessionError>
  /** As the server gave them, hints included. A request for code actions hands them back. */
  rawDiagnostics(path: string): Effect.Effect<LspDiagnostics, SessionError>
  /** Runs one of the `editCommands`, and gives the edits that it sends. They are not carried out. */
  editsOfCommand(command: Lsp.Command): Effect.Effect<ReadonlyArray<Lsp.WorkspaceEdit>, SessionError>
  /** What `diagnose` last gave, if nothing has changed since. */
  cachedProblems(path: string): ReadonlyArray<Problem> | undefined
  /** What `diagnose` last gave, whatever has changed since. Undefined if the file has not been checked. */
  lastProblems(path: string): ReadonlyArray<Problem> | undefined
  /** Brings the server's index of these files up to date. True if any was behind. */
  reindex(paths: Iterable<string>): Effect.Effect<boolean, SessionError>
  /** Whether earlier answers may be wrong after these changes. It can be asked after the server has stopped. */
  isOutdatedBy(changes: ReadonlyArray<FileChange>): boolean
  /** Why even a finished answer may be incomplete. With `diagnosed`, also why those files' diagnostics may be. */
  warnings(diagnosed?: ReadonlyArray<string>): ReadonlyArray<string>
}
