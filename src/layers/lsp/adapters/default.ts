/**
 * What we assume of a server that we know nothing about: only what the protocol promises. The adapter of a known server
 * extends this one, and overrides the methods where that server differs.
 */
import { basename, dirname, extname } from "node:path"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type * as Lsp from "vscode-languageserver-protocol"
import { handles } from "../../../domain/lsp/files.ts"
import type { LspDiagnostics } from "../../../domain/lsp/problems.ts"
import { isWithin } from "../../../domain/path/within.ts"
import type { Outline } from "../../../domain/symbols/outline.ts"
import { statOf } from "../../../platform/stat.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import type { ServerRoot } from "../../../services/lsp.ts"
import { type ConnectionClosed, RequestRefused, type ServerFailed } from "../../../services/lsp-errors.ts"
import { ServerTraits } from "../../../services/lsp-session.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../../services/settings.ts"
import type { Client } from "../client.ts"
import type { Connection } from "../connection.ts"
import type { Document } from "../documents.ts"
import { limits } from "../limits.ts"

export type Pulled = Effect.Effect<LspDiagnostics, RequestRefused | ConnectionClosed>
export type SentEdits = Effect.Effect<ReadonlyArray<Lsp.WorkspaceEdit>, RequestRefused | ConnectionClosed>

/** The configuration to start a server with. What it needs on disk goes when the scope closes. */
export type Launch = Effect.Effect<LanguageServerConfig, ServerFailed, FileSystem | Scope.Scope>

/** The running server, for the methods that talk to it. */
export interface RunningServer {
  readonly client: Client
  readonly connection: Connection
  /** Closes when the server stops. */
  readonly scope: Scope.Scope
}

/** How the server is told of changes on disk, besides the protocol's notification for watched files. */
export interface UpdatePlan {
  /** These files are opened and edited, which no server can miss. */
  readonly editFiles?: ReadonlyArray<string>
  /** The open files are announced as new, which makes the server read their imports again. */
  readonly announceOpenFiles?: boolean
  readonly restart?: boolean
}

export const PULL = "textDocument/diagnostic"

/** An instance belongs to one running server. The static members are what is known of the server before it runs. */
export class Adapter extends ServerTraits {
  /** Matches the name of its program. */
  static readonly program: RegExp = /^/
  /** The ways to start it with no configuration. The first that is installed is used. */
  static readonly presets: ReadonlyArray<LanguageServerConfig> = []
  /** Whether this program, which a preset names, is a language server. Default: it is. */
  static readonly isServer?: (program: string, env: SidecarSettings["env"]) => Effect.Effect<boolean>
  /** A command that installs it. */
  static readonly installHint?: string
  /** For a file under no root marker, the outermost folder with this file is the root. */
  static readonly fallbackRootMarker?: string
  /** The file in this folder, or in a build folder of it, that says how the sources below are built or run. */
  static readonly toolchainFileIn?: (folder: string, isInWorkspace: boolean) => string | undefined

  /** While it loads, it puts changes aside and answers for the older text. */
  readonly lagsWhileLoading: boolean = false
  /** It may check a file only when the file is saved. */
  readonly needsSave: boolean = true
  /** It reads a file's imports again only when the file is opened. */
  readonly needsReopen: boolean = false
  /** `pull` works even if the server does not offer pulls. */
  readonly alwaysPulls: boolean = false
  /** It may push a file's diagnostics in stages, such as syntax and then types. The protocol has no sign for the last. */
  readonly pushesInStages: boolean = true
  /** A push with no version can be a file's diagnostics. */
  readonly acceptsUnversionedPush: boolean = true
  /** Additions to the parameters of `textDocument/didChange`. */
  readonly extraChangeParams: object = {}
  /** Files whose present text the server's index lacks until they are checked. */
  readonly unindexed = new Set<string>()
  /** The name, without extension, of a file that is imported by its folder's name. */
  protected readonly indexName: string | undefined = undefined
  readonly root: ServerRoot
  readonly server: LanguageServerConfig
  private readonly modifiedTimes = new Map<string, number | undefined>()

  constructor(root: ServerRoot) {
    super()
    this.root = root
    this.server = root.server
    if (root.toolchainFile) this.watch(root.toolchainFile)
  }

  /** Notes a path that the file tree may not cover, such as a package cache. It need not exist. */
  protected watch(path: string): void {
    if (!this.modifiedTimes.has(path)) this.modifiedTimes.set(path, statOf(path)?.mtimeMs)
  }

  launchConfig(_settings: SidecarSettings): Launch {
    return Effect.succeed(this.server)
  }

  /** Sees each request and notification from the server. */
  onMessage(_method: string, _params: unknown): void {}

  /** Sees each folder in which the server asks us to watch files. */
  onWatchedFolder(_folder: string): void {}

  /** Whether this progress report, or this request to refresh, means that the server's answers are not final. */
  meansLoading(_token: Lsp.ProgressToken): boolean {
    return true
  }

  /** Waits until the server has loaded enough to answer for the whole project. */
  whenLoaded({ client, connection }: RunningServer): Effect.Effect<void, ConnectionClosed> {
    return connection.until(() => !client.busy)
  }

  /** Whether this change could alter the server's answers. */
  dependsOn({ path }: FileChange, client: Client): boolean {
    if (handles(this.server, path) || path.endsWith(".json")) return true
    // A server that has named no files to watch may depend on any in its root.
    return client.watches(path) ?? isWithin(this.root.folder, path)
  }

  /** Whether the server reads this file only at its start, or again after a delay with no signal. */
  needsRestart({ path, installed }: FileChange): boolean {
    return !installed && (this.server.root_markers ?? []).includes(basename(path))
  }

  /** Whether the server must be restarted for a cause that the file tree does not show: a watched path has changed. */
  isOutdated(): boolean {
    return [...this.modifiedTimes].some(([path, time]) => statOf(path)?.mtimeMs !== time)
  }

  /** Sees each batch of changes, and says how the server must be told. */
  planUpdate(_changes: ReadonlyArray<FileChange>): UpdatePlan {
    return {}
  }

  /** Asks for the diagnostics of an open document. */
  pull({ client, connection }: RunningServer, { uri }: Document): Pulled {
    const server = this.server.name
    return Effect.gen(function* () {
      while (true) {
        yield* connection.until(() => !client.busy)
        const reloadsBefore = client.reloads
        const report = yield* connection.request<Partial<Lsp.FullDocumentDiagnosticReport> | null>(PULL, {
          textDocument: { uri },
        })
        // Work that began meanwhile and still runs means that the answer came from a server that is loading.
        if (client.busy && client.reloads !== reloadsBefore) continue
        if (report && "items" in report) return report.items ?? []
        return yield* new RequestRefused({ server, method: PULL, reason: "its answer held no report" })
      }
    })
  }

  /** Puts the answer to `textDocument/documentSymbol` into the form that other servers give. */
  normalizeOutline(outline: Outline): Outline {
    return outline
  }

  /** Corrects the mistakes of a normalized outline that only the file's text shows. */
  correctOutline<E>(outline: Outline, _text: Effect.Effect<string, E>): Effect.Effect<Outline, E> {
    return Effect.succeed(outline)
  }

  correctKind(
    _symbol: Lsp.SymbolInformation,
    _lines: Effect.Effect<ReadonlyArray<string>>,
  ): Effect.Effect<string | undefined> {
    return Effect.succeed(undefined)
  }

  /** Runs one of the `editCommands`, and keeps the edits that it sends. */
  editsOfCommand({ client, connection }: RunningServer, { command, arguments: args }: Lsp.Command): SentEdits {
    return Effect.suspend(() => {
      const edits: Array<Lsp.WorkspaceEdit> = []
      client.onEdit = (edit) => edits.push(edit)
      const stopListening = Effect.sync(() => {
        client.onEdit = undefined
      })
      const run = connection.request("workspace/executeCommand", { command, arguments: args })
      return Effect.as(Effect.ensuring(run, stopListening), edits)
    })
  }

  importName(path: string): string {
    const name = basename(basename(path, extname(path)), ".d")
    return name === this.indexName ? basename(dirname(path)) : name
  }

  /** Why any answer of the server may be incomplete. */
  warnings(client: Client): ReadonlyArray<string> {
    return client.healthWarning ? [client.healthWarning] : []
  }

  /** Why the diagnostics of these files may be incomplete, when other answers are not. */
  diagnosticWarnings(_paths: ReadonlyArray<string>): ReadonlyArray<string> {
    return []
  }
}

/** For a server that holds each request back until it has loaded what the answer needs, and checks unsaved text. */
export class BlockingAdapter extends Adapter {
  override readonly pushesInStages = false
  override readonly needsSave = false

  override meansLoading(): boolean {
    return false
  }
}

/** The changed source files, if they are few and only their content changed. */
export const fewEditedSources = (
  { server, folder }: ServerRoot,
  changes: ReadonlyArray<FileChange>,
): ReadonlyArray<string> | undefined => {
  const sources = changes.filter(({ path }) => handles(server, path))
  const onlyEdited = sources.every(({ path, kind }) => kind === "changed" && isWithin(folder, path))
  return onlyEdited && sources.length <= limits.openedOnChange ? sources.map(({ path }) => path) : undefined
}
