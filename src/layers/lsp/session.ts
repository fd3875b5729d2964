/** One running server, kept in step with the disk. */
import { basename } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import type * as Lsp from "vscode-languageserver-protocol"
import { isWithin } from "../../domain/path/within.ts"
import { type FileChange, FileTree } from "../../services/file-tree.ts"
import { RequestRefused, ServerFailed, SourceUnreadable } from "../../services/lsp-pool.ts"
import { type LanguageServerConfig, Settings } from "../../services/settings.ts"
import { excerpt } from "../../text/clip.ts"
import { handles, type Quirks, quirksOf } from "./catalog.ts"
import { Client, uriOf } from "./client.ts"
import { type Connection, connect, type Ending, Retired } from "./connection.ts"
import { type Document, Documents } from "./documents.ts"
import { limits } from "./limits.ts"
import { readSource } from "./source.ts"
import { askTsserver } from "./tsserver.ts"

export type SessionError = Ending | RequestRefused | SourceUnreadable
type Diagnostics = ReadonlyArray<Lsp.Diagnostic>

export interface Session {
  readonly server: LanguageServerConfig
  readonly adapter: Quirks
  readonly client: Client
  readonly connection: Connection
  /** Waits for the handshake, then tells the server of every change on disk. Comes before any question. */
  readonly catchUp: Effect.Effect<void, Ending>
  /** Waits until the server has loaded enough to answer for the whole project. */
  readonly loaded: Effect.Effect<void, Ending>
  /** A request about a file, which is open for as long as it takes. */
  readonly ask: <A>(method: string, path: string, params?: object) => Effect.Effect<A | null, SessionError>
  readonly read: (path: string) => Effect.Effect<string, SourceUnreadable>
  readonly diagnose: (path: string) => Effect.Effect<Diagnostics, SessionError>
  /** What `diagnose` last gave, if nothing has changed since. */
  readonly remembered: (path: string) => Diagnostics | undefined
  /** What `diagnose` last gave while the file was open, whatever has changed since. */
  readonly lastReport: (path: string) => Diagnostics
  /** Brings the server's index of these files up to date. True if any was behind. */
  readonly reindex: (paths: Iterable<string>) => Effect.Effect<boolean, SessionError>
  /** Why even a finished answer may be incomplete. */
  readonly warnings: () => ReadonlyArray<string>
}

const CHANGE_TYPES = { created: 1, changed: 2, deleted: 3 } as const

export const startSession = Effect.fn("lsp.startSession")(function* (
  server: LanguageServerConfig,
  root: string,
): Effect.fn.Return<Session, ServerFailed, Scope.Scope | Settings | FileSystem | FileTree> {
  const fs = yield* FileSystem
  const quirks = quirksOf(server)
  const client = new Client(server, quirks, root)
  const lock = yield* Effect.makeSemaphore(1)
  const unindexed = new Set<string>()
  let answers = new Map<string, { readonly upheavals: number; readonly items: Diagnostics }>()
  let outdated = false

  const read = (path: string): Effect.Effect<string, SourceUnreadable> =>
    Effect.provideService(readSource(path), FileSystem, fs)

  const needsRestart = ({ path, installed }: FileChange): boolean => {
    const name = basename(path)
    const configures = quirks.restartOn?.test(name) ?? server.root_markers?.includes(name)
    return Boolean(installed ? quirks.restartOnInstall && handles(server, path) : configures)
  }
  const concerns = ({ path }: FileChange): boolean =>
    handles(server, path) || path.endsWith(".json") || client.watches(path)

  // The server starts after the feed, so whatever it reads is either known to the file tree or reported later.
  const feed = yield* (yield* FileTree).follow(root, (change) => concerns(change) || needsRestart(change))
  const connection = yield* connect(server, root, (yield* Settings).env, client.receive)
  const { request, notify, until } = connection
  const documents = new Documents(server, quirks, client, notify)
  const configure = (): void => notify("workspace/didChangeConfiguration", { settings: server.settings ?? {} })
  const failed = (reason: string): ServerFailed =>
    new ServerFailed({ server: server.name, reason, stderr: connection.stderr() })

  const handshake = yield* request<Lsp.InitializeResult | null>("initialize", client.initializeParams).pipe(
    Effect.catchTag("RequestRefused", ({ reason }) => failed(`refused to start: ${reason}`)),
    Effect.timeoutFail({ duration: limits.initializeMs, onTimeout: () => failed("never finished starting") }),
    Effect.andThen((result) => {
      client.capabilities = result?.capabilities ?? {}
      notify("initialized", {})
      if (server.settings !== undefined) configure()
    }),
    Effect.forkScoped,
  )

  const tellChanges = Effect.gen(function* () {
    const changes = yield* feed.take
    if (changes.some(needsRestart)) outdated = true
    if (outdated || changes.length === 0) return
    answers = new Map()
    const rewritten = new Map<string, string>()
    // A few changed sources are opened and edited, which no server can miss. For more, the open ones are announced as new.
    const missable = quirks.missesImports ? changes.filter(({ path }) => handles(server, path)) : []
    const few =
      missable.length <= limits.openedOnChange &&
      missable.every(({ path, kind }) => kind === "changed" && isWithin(root, path))
    if (quirks.wrapsTsserver && !few) outdated = true
    const toOpen = new Set(few ? missable.map(({ path }) => path) : [])
    for (const { path, kind } of changes) {
      if (handles(server, path)) {
        if (quirks.readsOnOpen) unindexed.add(path)
        if (quirks.listed && kind !== "changed") client.listing = "outdated"
      }
      const document = documents.open.get(path)
      if (!document && !toOpen.has(path)) continue
      const text = yield* Effect.option(read(path))
      if (Option.isSome(text)) rewritten.set(path, text.value)
      else if (document) documents.close(document)
    }
    for (const document of documents.open.values()) {
      if (changes.some(({ path }) => path !== document.path)) document.overtaken = true
    }
    // A server that pushes might answer news of an open file with diagnostics for the text that it still holds.
    const news = changes.filter(({ path }) => client.pulls || !rewritten.has(path))
    if (!few) for (const path of documents.open.keys()) news.push({ path, kind: "created", installed: false })
    if (news.length > 0) {
      notify("workspace/didChangeWatchedFiles", {
        changes: news.map(({ path, kind }) => ({ uri: uriOf(path), type: CHANGE_TYPES[kind] })),
      })
    }
    for (const [path, text] of rewritten) {
      // Only an edit makes the server check a file's importers again; opening it with new text does not.
      if (!documents.open.has(path) && toOpen.has(path)) documents.show(path, `${text}\n`)
      documents.show(path, text)
    }
  })

  const withDocument = <A>(
    path: string,
    use: (document: Document) => Effect.Effect<A, SessionError>,
    reread = false,
  ): Effect.Effect<A, SessionError> => {
    const text = Effect.suspend(() => {
      const held = reread ? undefined : documents.open.get(path)
      return held ? Effect.succeed(held.text) : read(path)
    })
    const take = Effect.map(text, (content) => {
      const document = documents.show(path, content)
      document.users++
      return document
    })
    return Effect.acquireUseRelease(lock.withPermits(1)(take), use, (document) => Effect.sync(() => document.users--))
  }

  const idle = until(() => !client.busy)

  const pull = ({ uri }: Document): Effect.Effect<Diagnostics, SessionError> =>
    Effect.gen(function* () {
      const method = "textDocument/diagnostic"
      while (true) {
        yield* idle
        if (quirks.wrapsTsserver) return yield* askTsserver(connection, server.name, uri)
        const { upheavals } = client
        const report = yield* request<Partial<Lsp.FullDocumentDiagnosticReport> | null>(method, {
          textDocument: { uri },
        })
        // Work that began meanwhile and still runs means that the answer came from a server that is loading.
        if (client.busy && client.upheavals !== upheavals) continue
        if (report && "items" in report) return report.items ?? []
        return yield* new RequestRefused({ server: server.name, method, reason: "its answer held no report" })
      }
    })

  const diagnose = (path: string): Effect.Effect<Diagnostics, SessionError> =>
    withDocument(
      path,
      (document) =>
        Effect.gen(function* () {
          const memory = answers
          const closed = (): boolean => documents.open.get(path) !== document
          // A server may offer pulls only some time after the handshake.
          yield* until(() => client.pulls || closed() || (document.pushed !== undefined && !client.busy))
          if (closed()) return yield* new SourceUnreadable({ path, reason: "it was removed during the check" })
          if (!client.pulls && document.ambiguous) return yield* new Retired()
          const items = client.pulls ? yield* pull(document) : document.pushed
          if (!items) return yield* diagnose(path)
          memory.set(path, { upheavals: client.upheavals, items })
          document.reported = items
          return items
        }),
      true,
    )

  return {
    server,
    adapter: quirks,
    client,
    connection,
    read,
    diagnose,
    catchUp: Effect.gen(function* () {
      yield* Fiber.join(handshake)
      yield* feed.refresh
      if (outdated || client.librariesChanged) return yield* new Retired()
      yield* lock.withPermits(1)(Effect.uninterruptible(tellChanges))
      if (outdated) return yield* new Retired()
    }),
    loaded: until(() => {
      if (client.listing === "outdated") {
        // Whether it lists again after a change depends on its configuration. After new settings it always does.
        client.listing = "requested"
        configure()
      }
      return client.listing === "done" && !client.busy
    }),
    ask: (method, path, params) =>
      withDocument(path, ({ uri }) => request(method, { textDocument: { uri }, ...params })),
    remembered: (path) => {
      const answer = answers.get(path)
      if (answer?.upheavals !== client.upheavals) return undefined
      return (client.pulls ? undefined : documents.open.get(path)?.pushed) ?? answer.items
    },
    lastReport: (path) => documents.open.get(path)?.reported ?? [],
    reindex: (paths) =>
      Effect.forEach(
        [...new Set(paths)].filter((path) => unindexed.has(path)),
        (path) =>
          Effect.map(
            Effect.catchTag(diagnose(path), "SourceUnreadable", () => Effect.void),
            () => unindexed.delete(path),
          ),
        { concurrency: limits.parallelFiles },
      ).pipe(Effect.map((done) => done.length > 0)),
    warnings: () => [
      ...client.complaints.map((complaint) => `${server.name} reports: ${excerpt(complaint, 400)}`),
      ...feed.warnings(),
    ],
  }
})
