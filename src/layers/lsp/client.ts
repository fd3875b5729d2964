/** Our side of the protocol: our answers to a server's requests, and what its messages tell of its state. */
import { basename, join } from "node:path"
import * as Either from "effect/Either"
import type * as Lsp from "vscode-languageserver-protocol"
import { compileGlob, type Matcher } from "../../domain/glob/glob.ts"
import { pathOf, uriOf } from "../../domain/lsp/files.ts"
import type { Adapter } from "./adapters/default.ts"
import { sectionOf } from "./config.ts"

/** A pattern that we cannot read may mean any file. */
const compile = (glob: string): Matcher =>
  Either.getOrElse(compileGlob(glob, { literalBrackets: true }), () => () => true)

const below = (base: string, matches: Matcher): Matcher => {
  const prefix = join(base, "/")
  return (path) => path.startsWith(prefix) && matches(path.slice(prefix.length))
}

/** An extension of the protocol that began with rust-analyzer. */
interface ServerStatus {
  readonly quiescent: boolean
  readonly health?: "ok" | "warning" | "error"
  readonly message?: string
}

export class Client {
  capabilities: Lsp.ServerCapabilities = {}
  /** Counts the times that the server began to load or said that its answers have changed. */
  reloads = 0
  /** What the server says is wrong with it or with the project. */
  healthWarning: string | undefined
  onPush: (params: Lsp.PublishDiagnosticsParams) => void = () => {}
  /** Set while a command runs whose edits we have asked for. */
  onEdit: ((edit: Lsp.WorkspaceEdit) => void) | undefined
  readonly settings: unknown
  private readonly adapter: Adapter
  readonly folder: Lsp.WorkspaceFolder
  private readonly registrations = new Map<string, { method: string; matchers: ReadonlyArray<Matcher> }>()
  private readonly work = new Set<Lsp.ProgressToken>()

  constructor(adapter: Adapter, settings?: unknown) {
    this.adapter = adapter
    this.settings = settings
    this.folder = { uri: uriOf(adapter.root.folder), name: basename(adapter.root.folder) }
  }

  get offersPulls(): boolean {
    const registered = [...this.registrations.values()].some(({ method }) => method === "textDocument/diagnostic")
    return registered || Boolean(this.capabilities.diagnosticProvider)
  }

  /** Whether we ask for diagnostics, and need not wait for a push. */
  get pulls(): boolean {
    return this.adapter.alwaysPulls || this.offersPulls
  }

  get busy(): boolean {
    return this.work.size > 0
  }

  /** Whether the server has asked to hear of changes to this file. Undefined if it has named no files at all. */
  watches(path: string): boolean | undefined {
    const all = [...this.registrations.values()].flatMap(({ matchers }) => matchers)
    return all.length > 0 ? all.some((matches) => matches(path)) : undefined
  }

  readonly receive = (method: string, params: unknown): unknown => {
    this.adapter.onMessage(method, params)
    switch (method) {
      case "workspace/configuration":
        return (params as Lsp.ConfigurationParams).items.map(
          ({ section }) => (section ? sectionOf(this.settings, section) : this.settings) ?? null,
        )
      case "workspace/workspaceFolders":
        return [this.folder]
      case "workspace/applyEdit":
        this.onEdit?.((params as Lsp.ApplyWorkspaceEditParams).edit)
        if (this.onEdit) return { applied: true }
        return { applied: false, failureReason: "the client changes files only when its own caller asks" }
      case "window/showDocument":
        return { success: false }
      case "client/registerCapability":
        for (const registration of (params as Lsp.RegistrationParams).registrations) this.register(registration)
        return null
      case "client/unregisterCapability":
        for (const { id } of (params as Lsp.UnregistrationParams).unregisterations) this.registrations.delete(id)
        return null
      case "workspace/diagnostic/refresh":
        if (this.adapter.meansLoading(method)) this.reloads++
        return null
      case "textDocument/publishDiagnostics":
        return this.onPush(params as Lsp.PublishDiagnosticsParams)
      case "$/progress": {
        const { token, value } = params as { token: Lsp.ProgressToken; value: { kind: string } }
        if (value.kind !== "report") this.setWorking(token, value.kind === "begin")
        return null
      }
      case "experimental/serverStatus": {
        const { quiescent, health = "ok", message } = params as ServerStatus
        this.setWorking(method, !quiescent)
        this.healthWarning = health === "ok" ? undefined : (message ?? "it could not load the whole project")
        return null
      }
      case "window/workDoneProgress/create":
      case "window/showMessageRequest":
        return null
      default:
        return method.endsWith("/refresh") ? null : undefined
    }
  }

  private setWorking(token: Lsp.ProgressToken, working: boolean): void {
    if (!working) {
      this.work.delete(token)
    } else if (this.adapter.meansLoading(token)) {
      this.work.add(token)
      this.reloads++
    }
  }

  private register({ id, method, registerOptions }: Lsp.Registration): void {
    const { watchers = [] } = (registerOptions ?? {}) as Partial<Lsp.DidChangeWatchedFilesRegistrationOptions>
    const matchers = watchers.map(({ globPattern: glob }): Matcher => {
      if (typeof glob === "string")
        return /^(\/|\*\*|\{)/.test(glob) ? compile(glob) : below(this.adapter.root.folder, compile(glob))
      const base = pathOf(typeof glob.baseUri === "string" ? glob.baseUri : glob.baseUri.uri) ?? ""
      this.adapter.onWatchedFolder(base)
      return below(base, compile(glob.pattern))
    })
    this.registrations.set(id, { method, matchers })
  }
}
