/** The documents that one server has open, and which of its pushed diagnostics belong to their present text. */
import { isDeepStrictEqual } from "node:util"
import type * as Lsp from "vscode-languageserver-protocol"
import { pathOf, uriOf } from "../../domain/lsp/files.ts"
import type { LspDiagnostics } from "../../domain/lsp/problems.ts"
import type { LanguageServerConfig } from "../../services/settings.ts"
import type { Adapter, RunningServer } from "./adapters/default.ts"
import type { Client } from "./client.ts"
import { languageOf } from "./config.ts"
import type { Connection } from "./connection.ts"
import { limits } from "./limits.ts"

interface Push {
  readonly items: LspDiagnostics
  /** When it came, by `performance.now()`. */
  readonly at: number
  /** No other push followed it within the server's quiet time. */
  isFinal: boolean
}

export interface Document {
  readonly path: string
  readonly uri: string
  text: string
  version: number
  /** Another file has changed since the server last got this one. */
  otherFilesChanged: boolean
  /** The latest push for this version, once one has come. */
  push?: Push | undefined
  /** It was sent again before a push came, so a push without a version could be for either text. */
  ambiguous: boolean
  /** The requests that need it open. */
  users: number
}

export class Documents {
  /** In order of last use. */
  readonly open = new Map<string, Document>()
  /** A wait for silence has ended, so the server is past its slow start. */
  hasSettled = false
  private readonly server: LanguageServerConfig
  private readonly adapter: Adapter
  private readonly client: Client
  private readonly connection: Connection
  /** One count for all, so that a push from before a document was closed never matches after it is opened again. */
  private versions = 0
  private pushesVersions: boolean
  /** The longest time between two different pushes for one text. */
  private longestPushGapMs = 0

  constructor(server: LanguageServerConfig, adapter: Adapter, { client, connection }: RunningServer) {
    this.server = server
    this.adapter = adapter
    this.client = client
    this.connection = connection
    this.pushesVersions = !adapter.acceptsUnversionedPush
    client.onPush = (params) => this.receivePush(params)
  }

  /** How long the server must be silent about a file before its last push counts as the answer. */
  get quietTimeMs(): number {
    if (!this.adapter.pushesInStages) return 0
    const least = this.hasSettled ? limits.quietMs : limits.firstQuietMs
    return Math.min(limits.longestQuietMs, Math.max(least, 2 * this.longestPushGapMs))
  }

  private receivePush({ uri, version, diagnostics }: Lsp.PublishDiagnosticsParams): void {
    const document = this.open.get(pathOf(uri) ?? "")
    if (!document) return
    if (typeof version === "number") this.pushesVersions = true
    if (this.pushesVersions && version !== document.version) return
    if (this.pushesVersions) document.ambiguous = false
    const earlier = document.push
    const at = performance.now()
    const isNewStage = earlier && !document.otherFilesChanged && !isDeepStrictEqual(earlier.items, diagnostics)
    if (isNewStage) this.longestPushGapMs = Math.max(this.longestPushGapMs, at - earlier.at)
    document.push = { items: diagnostics, at, isFinal: false }
  }

  /** Makes the server hold this text. A server that pushes gets it again if another file has changed, to make it push. */
  setText(path: string, text: string): Document {
    const known = this.open.get(path)
    const document = known ?? {
      path,
      uri: uriOf(path),
      text,
      version: 0,
      otherFilesChanged: false,
      ambiguous: false,
      users: 0,
    }
    this.open.delete(path)
    this.closeOldest()
    this.open.set(path, document)
    const needsNewPush = document.otherFilesChanged && !this.client.pulls
    if (known && known.text === text && !needsNewPush) return known

    if (known && !known.push) document.ambiguous = true
    Object.assign(document, { text, version: ++this.versions, otherFilesChanged: false, push: undefined })
    if (known) this.resend(document, needsNewPush)
    else this.sendOpen(document)
    return document
  }

  /** Makes room for one more document. */
  private closeOldest(): void {
    for (const document of this.open.values()) {
      if (this.open.size < limits.openDocuments) return
      if (document.users === 0) this.close(document)
    }
  }

  private sendOpen({ path, uri, version, text }: Document): void {
    const languageId = languageOf(this.server, path)
    this.connection.notify("textDocument/didOpen", { textDocument: { uri, version, languageId, text } })
  }

  private resend(document: Document, otherFilesChanged: boolean): void {
    const { uri, version, text } = document
    const how = this.adapter.howToResend(otherFilesChanged)
    if (how === "reopen") {
      this.connection.notify("textDocument/didClose", { textDocument: { uri } })
      this.sendOpen(document)
      return
    }
    const change = { textDocument: { uri, version }, contentChanges: [{ text }] }
    this.connection.notify("textDocument/didChange", { ...change, ...this.adapter.extraChangeParams })
    if (how === "change and save") this.sendSave(document)
  }

  private sendSave({ uri, text }: Document): void {
    const sync = this.client.capabilities.textDocumentSync
    const save = typeof sync === "object" && sync.save
    if (!save) return
    const withText = typeof save === "object" && save.includeText
    this.connection.notify("textDocument/didSave", { textDocument: { uri }, ...(withText && { text }) })
  }

  close({ path, uri }: Document): void {
    this.open.delete(path)
    this.connection.notify("textDocument/didClose", { textDocument: { uri } })
  }
}
