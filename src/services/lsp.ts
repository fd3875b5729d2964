/** The pool of language servers. The `Diagnostics` and `Symbols` services ask their questions through it. */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type {
  LspError,
  NoLanguageServer,
  ServerError,
  SessionError,
  SourceUnreadable,
  UnknownServer,
} from "./lsp-errors.ts"
import type { Session } from "./lsp-session.ts"
import type { LanguageServerConfig } from "./settings.ts"

/** A server and the root folder that it serves. Each has a process of its own. */
export interface ServerRoot {
  /** Equal for equal roots. */
  readonly key: string
  readonly server: LanguageServerConfig
  readonly folder: string
  /** One of its source files. */
  readonly sample: string
  /** Texts that the server is shown in place of those on the disk. It then hears of no changes. */
  readonly texts?: ReadonlyMap<string, string> | undefined
  /** What says how these files are built or run, such as compile commands. Another such file makes another root. */
  readonly toolchainFile?: string | undefined
}

export interface RootFiles {
  readonly root: ServerRoot
  readonly paths: ReadonlyArray<string>
}

/** The time that one call has, by the Clock service. */
export interface Deadline {
  readonly at: number
  readonly seconds: number
}

/** It must not use another root: with every process taken by such work, none could go on. */
export type SessionWork<A> = (session: Session) => Effect.Effect<A, SessionError>

/** One call's use of the pool. */
export interface LspRequest {
  /** The file or folder that the call is about. */
  readonly path: string
  readonly isFolder: boolean
  readonly workdir: string
  /** The servers that may be started. */
  readonly servers: ReadonlyArray<LanguageServerConfig>
  readonly deadline: Deadline
  /** How often `restart` had been called when the call began. Answers from before a restart must not be reused. */
  readonly restarts: number
  /** The folder whose changes can alter an answer about `path`. */
  readonly followedFolder: () => string
  /** Groups files by the process that answers for them. A file may have several servers, or none. */
  readonly groupByRoot: (
    paths: ReadonlyArray<string>,
    servers?: ReadonlyArray<LanguageServerConfig>,
  ) => ReadonlyArray<RootFiles>
  readonly isRunning: (root: ServerRoot) => boolean
  /** Lends a session that knows the files as they are now. If its server is replaced meanwhile, the work starts again. */
  readonly use: <A>(root: ServerRoot, work: SessionWork<A>) => Effect.Effect<A, ServerError>
  /** As `use`, but on a process of its own that is shown these texts. It stops once the work has succeeded. */
  readonly useWithTexts: <A>(
    root: ServerRoot,
    texts: ReadonlyMap<string, string>,
    work: SessionWork<A>,
  ) => Effect.Effect<A, ServerError>
  /** A source file's text, as a server is given it. */
  readonly read: (path: string) => Effect.Effect<string, SourceUnreadable>
}

export class LspPool extends Context.Tag("bezalel/LspPool")<
  LspPool,
  {
    /** Starts the clock for a call about a file or folder. Fails if no server could answer. */
    readonly begin: (path: string) => Effect.Effect<LspRequest, LspError>
    /** How many server processes there are. */
    readonly running: Effect.Effect<number>
    readonly runningServers: () => ReadonlyArray<LanguageServerConfig>
    /** Those of the files whose root has a process of this server. To ask the session anything, use `useIfRunning`. */
    readonly runningRoots: (
      server: LanguageServerConfig,
      paths: ReadonlyArray<string>,
    ) => ReadonlyArray<RootFiles & { readonly session: Session }>
    /** Lends a session, but starts no server. Does nothing more if there is none, or if it fails. */
    readonly useIfRunning: (root: ServerRoot, work: SessionWork<unknown>) => Effect.Effect<void>
    /** Stops the named server, or all, and gives the names of those that were running. Each starts on its next use. */
    readonly restart: (name?: string) => Effect.Effect<ReadonlyArray<string>, NoLanguageServer | UnknownServer>
  }
>() {}
