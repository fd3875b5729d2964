/** The documents that one server has open, and which of its pushed diagnostics belong to their present text. */

import { isDeepStrictEqual } from "node:util"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Lsp from "vscode-languageserver-protocol"
import { pathOf, uriOf } from "../../domain/lsp/files.ts"
import { isError, type LspDiagnostics } from "../../domain/lsp/problems.ts"
import type { FileChange } from "../../services/file-tree.ts"
import { RestartNeeded, type SessionError, SourceUnreadable } from "../../services/lsp-errors.ts"
import type { WaitFor } from "../../services/lsp-session.ts"
import type { Adapter, RunningServer, UpdatePlan } from "./adapters/default.ts"
import { languageOf } from "./config.ts"
import { limits } from "./limits.ts"
import { readSource } from "./source.ts"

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
  otherFilesChanged?: boolean
  /** The latest push for this version, once one has come. */
  push?: Push | undefined
  /** It was sent again before a push came, so a push without a version could be for either text. */
  ambiguous?: boolean
  /** The requests that need it open. */
  users: number
}

interface Report {
  readonly items: LspDiagnostics
  /** False if the server may still add to it. */
  readonly isFinal: boolean
}

const CHANGE_TYPES = { created: 1, changed: 2, deleted: 3 } as const

export class Documents {
  /** In order of last use. */
  readonly open = new Map<string, Document>()
  /** A wait for silence has ended, so the server is past its slow start. */
  private hasSettled = false
  private readonly adapter: Adapter
  private readonly running: RunningServer
  /** One count for all, so that a push from before a document was closed never matches after it is opened again. */
  private versions = 0
  private pushesVersions: boolean
  /** The longest time between two different pushes for one text. */
  private longestPushGapMs = 0

  constructor(adapter: Adapter, running: RunningServer) {
    this.adapter = adapter
    this.running = running
    this.pushesVersions = !adapter.acceptsUnversionedPush
    running.client.onPush = (params) => this.receivePush(params)
  }

  /** The diagnostics of an open document: pulled where the server allows that, or else its last push. */
  diagnose(document: Document, waitFor: WaitFor): Effect.Effect<Report, SessionError> {
    return Effect.gen(this, function* () {
      const { client, connection } = this.running
      const { path } = document
      const isClosed = (): boolean => this.open.get(path) !== document
      while (true) {
        // A server may offer pulls only some time after the handshake.
        yield* connection.until(() => client.pulls || isClosed() || (document.push !== undefined && !client.busy))
        if (isClosed()) return yield* new SourceUnreadable({ path, reason: "it was removed during the check" })
        if (client.pulls) return { items: yield* this.adapter.pull(this.running, document), isFinal: true }
        if (document.ambiguous) return yield* new RestartNeeded()
        const { push } = document
        if (!push) continue

        const quietLeftMs = push.at + this.quietTimeMs - performance.now()
        if (push.isFinal || quietLeftMs <= 0) return { items: push.items, isFinal: true }
        if (waitFor === "first error" && push.items.some(isError)) return { items: push.items, isFinal: false }
        const nextEvent = connection.until(() => document.push !== push || client.busy || client.pulls)
        if (Option.isNone(yield* Effect.timeoutOption(nextEvent, quietLeftMs))) {
          push.isFinal = true
          this.hasSettled = true
        }
      }
    })
  }

  /** How long the server must be silent about a file before its last push counts as the answer. */
  private get quietTimeMs(): number {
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
    const document = known ?? { path, uri: uriOf(path), text, version: 0, users: 0 }
    this.open.delete(path)
    this.closeOldest()
    this.open.set(path, document)
    const needsNewPush = document.otherFilesChanged && !this.running.client.pulls
    if (known && known.text === text && !needsNewPush) return known

    if (known && !known.push) document.ambiguous = true
    Object.assign(document, { text, version: ++this.versions, otherFilesChanged: false, push: undefined })
    const reopens = needsNewPush && this.adapter.needsReopen
    if (known && reopens)
      this.running.connection.notify("textDocument/didClose", { textDocument: { uri: document.uri } })
    if (known && !reopens) this.sendChange(document)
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
    const languageId = languageOf(this.adapter.server, path)
    this.running.connection.notify("textDocument/didOpen", { textDocument: { uri, version, languageId, text } })
  }

  private sendChange({ uri, version, text }: Document): void {
    const change = { textDocument: { uri, version }, contentChanges: [{ text }] }
    this.running.connection.notify("textDocument/didChange", { ...change, ...this.adapter.extraChangeParams })
    const sync = this.running.client.capabilities.textDocumentSync
    const save = typeof sync === "object" && sync.save
    if (!save || !this.adapter.needsSave) return
    const withText = typeof save === "object" && save.includeText
    this.running.connection.notify("textDocument/didSave", { textDocument: { uri }, ...(withText && { text }) })
  }

  /** Tells the server what has changed on disk. */
  sendChanges(fs: FileSystem, changes: ReadonlyArray<FileChange>, plan: UpdatePlan): Effect.Effect<void> {
    return Effect.gen(this, function* () {
      const toEdit = new Set(plan.editFiles)
      const texts = new Map<string, string>()
      for (const { path } of changes.filter(({ path }) => this.open.has(path) || toEdit.has(path))) {
        const text = yield* Effect.option(readSource(fs, path))
        const document = this.open.get(path)
        if (Option.isSome(text)) texts.set(path, text.value)
        else if (document) this.close(document)
      }
      for (const document of this.open.values()) {
        if (changes.some(({ path }) => path !== document.path)) document.otherFilesChanged = true
      }

      // A server that pushes might answer a notification about an open file with diagnostics for the text that it still holds.
      const announced = changes.filter(({ path }) => this.running.client.pulls || !texts.has(path))
      const events = announced.map(({ path, kind }) => ({ uri: uriOf(path), type: CHANGE_TYPES[kind] }))
      if (plan.announceOpenFiles) {
        for (const { uri } of this.open.values()) events.push({ uri, type: CHANGE_TYPES.created })
      }
      if (events.length > 0) this.running.connection.notify("workspace/didChangeWatchedFiles", { changes: events })

      for (const [path, text] of texts) {
        // Only an edit makes the server check a file's importers again; opening it with new text does not.
        if (!this.open.has(path) && toEdit.has(path)) this.setText(path, `${text}\n`)
        this.setText(path, text)
      }
    })
  }

  private close({ path, uri }: Document): void {
    this.open.delete(path)
    this.running.connection.notify("textDocument/didClose", { textDocument: { uri } })
  }
}
