/** One running server, kept in step with the disk. */
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import type * as Lsp from "vscode-languageserver-protocol"
import { excerpt } from "../../domain/text/clip.ts"
import { type FileChange, FileTree } from "../../services/file-tree.ts"
import { type RequestRefused, ServerFailed, type SourceUnreadable } from "../../services/lsp.ts"
import { type LanguageServerConfig, Settings } from "../../services/settings.ts"
import type { Adapter, Diagnostics, Link } from "./adapters/default.ts"
import { kindOfServer } from "./adapters/index.ts"
import { Client } from "./client.ts"
import { type Connection, connect, type Ending, Retired } from "./connection.ts"
import { type Document, Documents } from "./documents.ts"
import { followedFolder } from "./followed-folder.ts"
import { limits } from "./limits.ts"
import type { Outline } from "./outline.ts"
import { reportOf, type Wanted } from "./report.ts"
import type { Site } from "./sites.ts"
import { readSource } from "./source.ts"
import { sendChanges } from "./updates.ts"

export type SessionError = Ending | RequestRefused | SourceUnreadable

export interface Session {
  readonly server: LanguageServerConfig
  readonly adapter: Adapter
  readonly client: Client
  readonly connection: Connection
  /** Waits for the handshake, then tells the server of every change on disk. Comes before any question. */
  readonly catchUp: Effect.Effect<void, Ending>
  /** Waits until the server has loaded enough to answer for the whole project. */
  readonly loaded: Effect.Effect<void, Ending>
  /** A request about a file, which is open for as long as it takes. */
  readonly ask: <A>(method: string, path: string, params?: object) => Effect.Effect<A | null, SessionError>
  readonly read: (path: string) => Effect.Effect<string, SourceUnreadable>
  readonly diagnose: (path: string, wanted?: Wanted) => Effect.Effect<Diagnostics, SessionError>
  /** What `diagnose` last gave, if nothing has changed since. */
  readonly remembered: (path: string) => Diagnostics | undefined
  /** What `diagnose` last gave, whatever has changed since. Undefined if the file has not been checked. */
  readonly lastReport: (path: string) => Diagnostics | undefined
  /** Brings the server's index of these files up to date. True if any was behind. */
  readonly reindex: (paths: Iterable<string>) => Effect.Effect<boolean, SessionError>
  /** Whether this change could alter an answer. */
  readonly dependsOn: (change: FileChange) => boolean
  /** Why even a finished answer may be incomplete. */
  readonly warnings: () => ReadonlyArray<string>
}

const WARNING_CHARS = 400

const shakeHands = Effect.fnUntraced(function* (
  server: LanguageServerConfig,
  { client, connection }: Link,
): Effect.fn.Return<void, Ending> {
  const failed = (reason: string): ServerFailed =>
    new ServerFailed({ server: server.name, reason, stderr: connection.stderr() })
  const result = yield* connection.request<Lsp.InitializeResult | null>("initialize", client.initializeParams).pipe(
    Effect.catchTag("RequestRefused", ({ reason }) => failed(`refused to start: ${reason}`)),
    Effect.timeoutFail({ duration: limits.initializeMs, onTimeout: () => failed("never finished starting") }),
  )
  client.capabilities = result?.capabilities ?? {}
  connection.notify("initialized", {})
  // The known servers ask for the settings that their adapters add. Another may wait to be told.
  if (server.settings !== undefined) {
    connection.notify("workspace/didChangeConfiguration", { settings: client.settings })
  }
})

export const startSession = Effect.fn("lsp.startSession")(function* (
  site: Site,
): Effect.fn.Return<Session, ServerFailed, Scope.Scope | Settings | FileSystem | FileTree> {
  const { server, root } = site
  const settings = yield* Settings
  const withFiles = Effect.provideService(FileSystem, yield* FileSystem)
  const adapter = kindOfServer(server).makeAdapter(site)
  const launch = yield* adapter.launchConfig(settings)
  const client = new Client(launch, adapter, root)
  // Servers remember where a link leads, and the files behind a changed one are not all reported.
  const needsRestart = (change: FileChange): boolean => change.isFolderLink === true || adapter.needsRestart(change)
  const dependsOn = (change: FileChange): boolean => adapter.dependsOn(change, client) || needsRestart(change)
  // The server starts after the feed, so whatever it reads is either known to the file tree or reported later.
  const feed = yield* (yield* FileTree).follow(followedFolder(settings.workdir, root), dependsOn)
  const connection = yield* connect(launch, root, settings.env, client.receive)
  const link: Link = { client, connection, scope: yield* Effect.scope }
  const documents = new Documents(server, adapter, client, connection.notify)
  const handshake = yield* Effect.forkScoped(shakeHands(server, link))
  const lock = yield* Effect.makeSemaphore(1)
  const lastReports = new Map<string, Diagnostics>()
  /** Replaced at each change, so that an answer that was under way goes into the old map. */
  let answers = new Map<string, { readonly reloads: number; readonly items: Diagnostics }>()
  let mustRestart = false

  const read = (path: string): Effect.Effect<string, SourceUnreadable> => withFiles(readSource(path))

  const tellChanges = Effect.gen(function* () {
    const changes = yield* feed.take
    if (changes.length === 0) return
    answers = new Map()
    const plan = adapter.planUpdate(changes)
    mustRestart ||= plan._tag === "Restart" || changes.some(needsRestart)
    if (!mustRestart) yield* withFiles(sendChanges(link, documents, changes, plan))
  })

  const catchUp = Effect.gen(function* () {
    yield* Fiber.join(handshake)
    yield* feed.refresh
    yield* lock.withPermits(1)(Effect.uninterruptible(tellChanges))
    if (mustRestart || adapter.isOutdated()) return yield* new Retired()
  })

  const withDocument = <A>(
    path: string,
    text: Effect.Effect<string, SourceUnreadable>,
    use: (document: Document) => Effect.Effect<A, SessionError>,
  ): Effect.Effect<A, SessionError> => {
    const take = Effect.map(text, (content) => {
      const document = documents.show(path, content)
      document.users++
      return document
    })
    return Effect.acquireUseRelease(lock.withPermits(1)(take), use, (document) => Effect.sync(() => document.users--))
  }

  const ask = <A>(method: string, path: string, params?: object): Effect.Effect<A | null, SessionError> => {
    const heldText = Effect.suspend(() => {
      const held = documents.open.get(path)
      return held ? Effect.succeed(held.text) : read(path)
    })
    const answer = withDocument(path, heldText, ({ uri }) =>
      Effect.zipRight(
        adapter.whenCurrent(link),
        connection.request<A | null>(method, { textDocument: { uri }, ...params }),
      ),
    )
    if (method !== "textDocument/documentSymbol") return answer
    return Effect.map(answer, (outline) => outline && (adapter.normalizeOutline(outline as Outline) as A))
  }

  const diagnose = (path: string, wanted: Wanted = "all"): Effect.Effect<Diagnostics, SessionError> =>
    withDocument(path, read(path), (document) =>
      Effect.gen(function* () {
        const memory = answers
        const { items, isFinal } = yield* reportOf(link, adapter, documents, document, wanted)
        if (isFinal) memory.set(path, { reloads: client.reloads, items })
        lastReports.set(path, items)
        return items
      }),
    )

  const remembered = (path: string): Diagnostics | undefined => {
    const answer = answers.get(path)
    if (answer?.reloads !== client.reloads) return undefined
    const laterPush = client.pulls ? undefined : documents.open.get(path)?.push
    return laterPush?.items ?? answer.items
  }

  const indexFile = Effect.fnUntraced(function* (path: string) {
    yield* Effect.catchTag(diagnose(path), "SourceUnreadable", () => Effect.void)
    adapter.onIndexed(path)
  })

  const reindex = Effect.fnUntraced(function* (paths: Iterable<string>) {
    const behind = [...new Set(paths)].filter((path) => adapter.isIndexBehind(path))
    yield* Effect.forEach(behind, indexFile, { concurrency: limits.parallelFiles })
    return behind.length > 0
  })

  return {
    server,
    adapter,
    client,
    connection,
    catchUp,
    loaded: adapter.whenLoaded(link),
    ask,
    read,
    diagnose,
    remembered,
    lastReport: (path) => lastReports.get(path),
    reindex,
    dependsOn,
    warnings: () => [
      ...adapter.warnings(client).map((warning) => `${server.name} reports: ${excerpt(warning, WARNING_CHARS)}`),
      ...feed.warnings(),
    ],
  }
})
