/** What can go wrong in a call to a language server. */
import type { PlatformError } from "@effect/platform/Error"
import * as Data from "effect/Data"
import { plainReason } from "../domain/errors/errno.ts"
import type { SearchError } from "./search.ts"

export class NoLanguageServer extends Data.TaggedError("NoLanguageServer")<{
  /** The file that no server takes. Absent when the call was about a folder. */
  readonly path?: string | undefined
  readonly extensions: ReadonlyArray<string>
  /** The command that installs a server for the file, if it would then be used. */
  readonly installHint?: string | undefined
  readonly readOnly: boolean
}> {
  override get message(): string {
    const { path, extensions, installHint, readOnly } = this
    if (installHint) return `no language server for ${path} is installed. To install one, run: ${installHint}`
    const cause =
      extensions.length > 0
        ? `no language server handles ${path} (only ${extensions.join(" ")})`
        : "no language servers are configured or installed"
    const others = readOnly ? "; a read-only server starts no others" : ""
    const advice = path || readOnly ? "" : " Name a source file to learn how to install its server."
    return `${cause}.${advice} Any server can be added to \`lsp\` in the config file (name, command, extensions)${others}. Meanwhile use grep.`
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

const quoteStderr = (stderr: string): string => (stderr ? `\nIts stderr ends:\n${stderr}` : "")

export class ServerFailed extends Data.TaggedError("ServerFailed")<{
  readonly server: string
  readonly reason: string
  readonly stderr: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `language server ${this.server} ${this.reason}. The next call starts it again; if this repeats, check its installation and configuration.${quoteStderr(this.stderr)}`
  }
}

export class ServerNotReady extends Data.TaggedError("ServerNotReady")<{
  readonly server: string
  readonly seconds: number
  readonly stderr: string
}> {
  override get message(): string {
    return `language server ${this.server} gave no answer within ${this.seconds} s: it may still be loading. Call again, or use lsp_restart if it is stuck.${quoteStderr(this.stderr)}`
  }
}

export const METHOD_NOT_FOUND = -32601

export class RequestRefused extends Data.TaggedError("RequestRefused")<{
  readonly server: string
  readonly method: string
  /** The JSON-RPC error code, if the server gave one. */
  readonly code?: number | undefined
  readonly reason: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `language server ${this.server} could not answer ${this.method}: ${this.reason}. Use grep or the project's own build instead.`
  }
}

const isNotFound = (error?: PlatformError): boolean => error?._tag === "SystemError" && error.reason === "NotFound"

export class SourceUnreadable extends Data.TaggedError("SourceUnreadable")<{
  readonly path: string
  readonly reason: string
  readonly cause?: PlatformError
}> {
  static from(path: string, cause: PlatformError): SourceUnreadable {
    const reason = isNotFound(cause) ? "file not found. Find source files with glob or ls" : plainReason(cause.message)
    return new SourceUnreadable({ path, reason, cause })
  }

  get isNotFound(): boolean {
    return isNotFound(this.cause)
  }

  override get message(): string {
    return `cannot read ${this.path}: ${this.reason}.`
  }
}

/** The server was stopped on purpose, or can no longer be trusted. The pool repeats the work on a new process. */
export class RestartNeeded extends Data.TaggedError("RestartNeeded") {}

export type ConnectionClosed = ServerFailed | RestartNeeded
/** Of work on one session. */
export type SessionError = ConnectionClosed | RequestRefused | SourceUnreadable
/** Of work that the pool has run, with its retries and its deadline. */
export type ServerError = ServerFailed | ServerNotReady | RequestRefused | SourceUnreadable
export type LspError = ServerError | NoLanguageServer | SearchError
