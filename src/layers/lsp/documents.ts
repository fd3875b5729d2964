/** The documents that one server has open, and which of its pushed diagnostics belong to their present text. */
import type * as Lsp from "vscode-languageserver-protocol"
import type { LanguageServerConfig } from "../../services/settings.ts"
import { languageOf, type Quirks } from "./catalog.ts"
import { type Client, pathOf, uriOf } from "./client.ts"
import type { Connection } from "./connection.ts"
import { limits } from "./limits.ts"

export interface Document {
  readonly path: string
  readonly uri: string
  text: string
  version: number
  /** Another file has changed since the server last got this one. */
  overtaken: boolean
  /** The push for this version, once it has come. */
  pushed?: ReadonlyArray<Lsp.Diagnostic> | undefined
  /** It was sent again before a push came, so a push without a version could be for either text. */
  ambiguous: boolean
  /** The last answer that was given for it, perhaps of an older text. */
  reported?: ReadonlyArray<Lsp.Diagnostic>
  users: number
}

export class Documents {
  /** In order of last use. */
  readonly open = new Map<string, Document>()
  private readonly server: LanguageServerConfig
  private readonly quirks: Quirks
  private readonly client: Client
  private readonly notify: Connection["notify"]
  /** One count for all, so that a push from before a document was closed never matches after it is opened again. */
  private versions = 0
  private pushesVersions: boolean

  constructor(server: LanguageServerConfig, quirks: Quirks, client: Client, notify: Connection["notify"]) {
    this.server = server
    this.quirks = quirks
    this.client = client
    this.notify = notify
    this.pushesVersions = quirks.readsOnOpen ?? false
    client.onPush = ({ uri, version, diagnostics }) => {
      const document = this.open.get(pathOf(uri) ?? "")
      if (!document) return
      if (typeof version === "number") this.pushesVersions = true
      if (this.pushesVersions && version !== document.version) return
      document.pushed = diagnostics
      if (this.pushesVersions) document.ambiguous = false
    }
  }

  /** Makes the server hold this text. A server that pushes gets it again if another file has changed, to make it push. */
  show(path: string, text: string): Document {
    const known = this.open.get(path)
    const document = known ?? { path, uri: uriOf(path), text, version: 0, overtaken: false, ambiguous: false, users: 0 }
    this.open.delete(path)
    for (const other of this.open.values()) {
      if (this.open.size < limits.openDocuments) break
      if (other.users === 0) this.close(other)
    }
    this.open.set(path, document)
    const overtaken = document.overtaken && !this.client.pulls
    if (known && known.text === text && !overtaken) return known

    if (known && !known.pushed) document.ambiguous = true
    Object.assign(document, { text, version: ++this.versions, overtaken: false, pushed: undefined })
    const { uri, version } = document
    if (known && !(overtaken && this.quirks.readsOnOpen)) {
      this.notify("textDocument/didChange", {
        textDocument: { uri, version },
        contentChanges: [{ text }],
        ...(this.quirks.readsOnOpen && { wantDiagnostics: true }),
      })
      const sync = this.client.capabilities.textDocumentSync
      const save = typeof sync === "object" && !this.quirks.answersWhenLoaded && !this.quirks.readsOnOpen && sync.save
      if (save) {
        const withText = typeof save === "object" && save.includeText
        this.notify("textDocument/didSave", { textDocument: { uri }, ...(withText && { text }) })
      }
    } else {
      if (known) this.notify("textDocument/didClose", { textDocument: { uri } })
      const languageId = languageOf(this.server, path)
      this.notify("textDocument/didOpen", { textDocument: { uri, version, languageId, text } })
    }
    return document
  }

  close({ path, uri }: Document): void {
    this.open.delete(path)
    this.notify("textDocument/didClose", { textDocument: { uri } })
  }
}
