import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Coverage } from "../domain/coverage/coverage.ts"
import type { SearchError } from "./search.ts"
import type { SymbolQuestions } from "./symbols.ts"

export class NoLanguageServer extends Data.TaggedError("NoLanguageServer")<{
  /** The file that no server takes. Absent when there are no servers at all. */
  readonly path?: string
  readonly extensions: ReadonlyArray<string>
  readonly readOnly: boolean
}> {
  override get message(): string {
    const known = this.extensions.length > 0
    const cause = known
      ? `no language server handles ${this.path} (only ${this.extensions.join(" ")})`
      : "no language servers are configured or installed"
    const install = this.readOnly
      ? "a read-only server starts no others"
      : "or, with no `lsp` key, put gopls, pyright-langserver, tsc (7 or later), rust-analyzer or clangd on PATH"
    return `${cause}. Add one to \`lsp\` in the config file (name, command, extensions); ${install}. Meanwhile use grep.`
  }
}

export class UnknownServer extends Data.TaggedError("UnknownServer")<{
  readonly server: string
  readonly known: ReadonlyArray<string>
}> {
  override get message(): string {
    return `no language server named "${this.server}". The names are: ${this.known.join(", ")}.`
  }
}

const quoting = (stderr: string): string => (stderr ? `\nIts stderr ends:\n${stderr}` : "")

export class ServerFailed extends Data.TaggedError("ServerFailed")<{
  readonly server: string
  readonly reason: string
  readonly stderr: string
}> {
  override get message(): string {
    return `language server ${this.server} ${this.reason}. The next call starts it again; if this repeats, check its installation and configuration.${quoting(this.stderr)}`
  }
}

export class ServerNotReady extends Data.TaggedError("ServerNotReady")<{
  readonly server: string
  readonly seconds: number
  readonly stderr: string
}> {
  override get message(): string {
    return `language server ${this.server} gave no answer within ${this.seconds} s: it may still be loading. Call again, or use lsp_restart if it is stuck.${quoting(this.stderr)}`
  }
}

export class RequestRefused extends Data.TaggedError("RequestRefused")<{
  readonly server: string
  readonly method: string
  readonly code?: number | undefined
  readonly reason: string
}> {
  override get message(): string {
    return `language server ${this.server} could not answer ${this.method}: ${this.reason}. Use grep or the project's own build instead.`
  }
}

export class SourceUnreadable extends Data.TaggedError("SourceUnreadable")<{
  readonly path: string
  readonly reason: string
}> {
  override get message(): string {
    return `cannot read ${this.path}: ${this.reason}.`
  }
}

export type ServerError = ServerFailed | ServerNotReady | RequestRefused | SourceUnreadable
export type LspError = ServerError | NoLanguageServer | SearchError

/** Lines and columns count from 1, columns in UTF-16 units, after any byte order mark. Paths are absolute. */
export interface Place {
  readonly path: string
  readonly line: number
  readonly column: number
}

export interface Problem {
  readonly line: number
  readonly column: number
  readonly severity: "error" | "warning" | "info"
  readonly message: string
  readonly source?: string | undefined
}

export interface Checked {
  readonly path: string
  readonly problems: ReadonlyArray<Problem>
}

export interface Diagnosis {
  readonly checked: ReadonlyArray<Checked>
  /** The source files that were not checked, and why the answer may be incomplete even for those that were. */
  readonly coverage: Coverage
}

/** Real paths. A moved file is in both lists, under its two names. */
export interface ChangedFiles {
  readonly written: ReadonlyArray<string>
  readonly removed: ReadonlyArray<string>
}

export interface Rechecked extends Checked {
  /** Those of the problems whose message the file's previous check did not give, or gave less often. */
  readonly fresh: ReadonlySet<Problem>
  /** False if the file had no previous check. All its problems then count as fresh. */
  readonly hasBaseline: boolean
}

export interface Recheck {
  /** Of the written files. */
  readonly checked: ReadonlyArray<Rechecked>
  /** The written files that a running server should have checked and did not: it was too slow, or failed. */
  readonly pending: ReadonlyArray<string>
  /** Other files that were checked, since they may import a changed one. */
  readonly importers: ReadonlyArray<Rechecked>
  /** A file that was not checked may import a changed one. */
  readonly hasUncheckedImporters: boolean
  /** Why the answer may be incomplete even for the files that were checked. */
  readonly warnings: ReadonlyArray<string>
}

/** Language servers, one for each root, whose answers describe the files as they are on disk at the time of the call. */
export class LspPool extends Context.Tag("bezalel/LspPool")<
  LspPool,
  SymbolQuestions & {
    /** Of one file, or of every source file in a folder. Fails if there are files and none could be checked. */
    readonly diagnose: (path: string) => Effect.Effect<Diagnosis, LspError>
    /**
     * Runs just before a change, and gives the check to run after it. That covers the changed files whose server is
     * running, and their importers, within a short wait. It starts no server.
     */
    readonly beginRecheck: (files: ChangedFiles) => Effect.Effect<Effect.Effect<Recheck>>
    /** How many server processes there are. */
    readonly running: Effect.Effect<number>
    /** Stops the named server, or all, and gives the names of those that were running. Each starts on its next use. */
    readonly restart: (name?: string) => Effect.Effect<ReadonlyArray<string>, NoLanguageServer | UnknownServer>
  }
>() {}
