/** Our side of the protocol: what we offer a server, our answers to its requests, and what its messages tell of its state. */
import { basename, join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import type * as Lsp from "vscode-languageserver-protocol"
import { attempt, statOf } from "../../platform/stat.ts"
import type { LanguageServerConfig } from "../../services/settings.ts"
import { compileGlob, type Matcher } from "../../text/glob.ts"
import { CAPABILITIES } from "./capabilities.ts"
import type { Quirks } from "./catalog.ts"

export const uriOf = (path: string): string => pathToFileURL(path).href
/** Undefined for a document that is no file. */
export const pathOf = (uri: string): string | undefined => attempt(() => fileURLToPath(uri))

/** A pattern that we cannot read may mean any file. */
const compile = (glob: string): Matcher => {
  const matches = compileGlob(glob, true)
  return typeof matches === "string" ? () => true : matches
}

const below = (base: string, matches: Matcher): Matcher => {
  const prefix = join(base, "/")
  return (path) => path.startsWith(prefix) && matches(path.slice(prefix.length))
}

const sectionOf = (settings: unknown, section: string | undefined): unknown => {
  const at = (value: unknown, key: string): unknown => (value as Record<string, unknown> | undefined)?.[key]
  return (section ? (at(settings, section) ?? section.split(".").reduce(at, settings)) : settings) ?? null
}

export class Client {
  capabilities: Lsp.ServerCapabilities = {}
  /** Whether the server has listed the project's files: not since they changed, about to, or done. */
  listing: "outdated" | "requested" | "running" | "done"
  /** Counts the times that the server began to load or said that its answers have changed. */
  upheavals = 0
  onPush: (params: Lsp.PublishDiagnosticsParams) => void = () => {}
  private readonly server: LanguageServerConfig
  private readonly quirks: Quirks
  private readonly folder: Lsp.WorkspaceFolder
  private readonly root: string
  private readonly registrations = new Map<string, { method: string; matchers: ReadonlyArray<Matcher> }>()
  private readonly work = new Set<Lsp.ProgressToken>()
  private readonly failures = new Map<Lsp.ProgressToken, string>()
  /** Modification times of the package folders that the server reads, which may lie anywhere. */
  private readonly libraries = new Map<string, number | undefined>()

  constructor(server: LanguageServerConfig, quirks: Quirks, root: string) {
    this.server = server
    this.quirks = quirks
    this.folder = { uri: uriOf(root), name: basename(root) }
    this.root = root
    this.listing = quirks.listed ? "running" : "done"
  }

  get initializeParams(): Lsp.InitializeParams {
    const given = this.server.initialization_options
    const needed = this.quirks.initializationOptions
    return {
      processId: process.pid,
      clientInfo: { name: "bezalel" },
      rootUri: this.folder.uri,
      workspaceFolders: [this.folder],
      capabilities: CAPABILITIES,
      initializationOptions: needed ? { ...needed, ...(given as object) } : given,
    }
  }

  get pulls(): boolean {
    const registered = [...this.registrations.values()].some(({ method }) => method === "textDocument/diagnostic")
    return registered || Boolean(this.quirks.wrapsTsserver) || Boolean(this.capabilities.diagnosticProvider)
  }

  get busy(): boolean {
    return this.work.size > 0
  }

  /** What the server says keeps it from loading the project. */
  get complaints(): ReadonlyArray<string> {
    return [...this.failures.values()]
  }

  get librariesChanged(): boolean {
    return [...this.libraries].some(([folder, time]) => statOf(folder)?.mtimeMs !== time)
  }

  /** A server that has named no files to watch may depend on any. */
  watches(path: string): boolean {
    const matchers = [...this.registrations.values()].flatMap((registration) => registration.matchers)
    return matchers.length === 0 || matchers.some((matches) => matches(path))
  }

  readonly receive = (method: string, params: unknown): unknown => {
    switch (method) {
      case "workspace/configuration":
        if (this.listing === "requested") this.listing = "running"
        return (params as Lsp.ConfigurationParams).items.map(({ section }) => sectionOf(this.server.settings, section))
      case "workspace/workspaceFolders":
        return [this.folder]
      case "workspace/applyEdit":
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
        if (!this.quirks.answersWhenLoaded) this.upheavals++
        return null
      case "textDocument/publishDiagnostics":
        return this.onPush(params as Lsp.PublishDiagnosticsParams)
      case "window/logMessage":
        if (this.listing === "running" && this.quirks.listed?.test((params as Lsp.LogMessageParams).message)) {
          this.listing = "done"
        }
        return null
      case "$/progress": {
        const { token, value } = params as { token: Lsp.ProgressToken; value: Record<string, string | undefined> }
        // gopls shows a lasting failure as work that never ends.
        if (value.kind === "begin" && /^error\b/i.test(value.title ?? "")) {
          this.failures.set(token, `${value.title}: ${value.message}`)
        } else if (value.kind !== "report") this.setWorking(token, value.kind === "begin")
        return null
      }
      case "experimental/serverStatus": {
        const { quiescent, health, message } = params as { quiescent: boolean; health?: string; message?: string }
        this.setWorking(method, !quiescent)
        if (health === "error") this.failures.set(method, message ?? "it could not load the project")
        return null
      }
      default:
        return /^window\/(workDoneProgress\/create|showMessageRequest)$|\/refresh$/.test(method) ? null : undefined
    }
  }

  private setWorking(token: Lsp.ProgressToken, working: boolean): void {
    if (!working) {
      this.work.delete(token)
      this.failures.delete(token)
    } else if (!this.quirks.answersWhenLoaded) {
      this.work.add(token)
      this.upheavals++
    }
  }

  private register({ id, method, registerOptions }: Lsp.Registration): void {
    const { watchers = [] } = (registerOptions ?? {}) as Partial<Lsp.DidChangeWatchedFilesRegistrationOptions>
    const matchers = watchers.map(({ globPattern: glob }): Matcher => {
      if (typeof glob === "string") return /^(\/|\*\*|\{)/.test(glob) ? compile(glob) : below(this.root, compile(glob))
      const base = pathOf(typeof glob.baseUri === "string" ? glob.baseUri : glob.baseUri.uri) ?? ""
      if (this.quirks.restartOnInstall) {
        for (const folder of [base, join(base, "site-packages")].filter((path) => path.endsWith("-packages"))) {
          if (!this.libraries.has(folder)) this.libraries.set(folder, statOf(folder)?.mtimeMs)
        }
      }
      return below(base, compile(glob.pattern))
    })
    this.registrations.set(id, { method, matchers })
  }
}
