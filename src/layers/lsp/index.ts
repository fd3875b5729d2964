/** The live `LspPool`: it checks what a call is about, and lends the sessions of real server processes. */
import { basename, dirname, join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { anyHandles, extensionsOf } from "../../domain/lsp/files.ts"
import { LspPool, type LspRequest } from "../../services/lsp.ts"
import { type LspError, NoLanguageServer, SourceUnreadable, UnknownServer } from "../../services/lsp-errors.ts"
import { Settings } from "../../services/settings.ts"
import { installHintFor, makeCatalog } from "./catalog.ts"
import { lend, lendIfRunning, lendWithTexts } from "./lend.ts"
import { Processes } from "./processes.ts"
import { followedFolder, groupByRoot } from "./roots.ts"
import type { SessionServices } from "./session.ts"
import { readSource } from "./source.ts"

/** Servers and the file tree know folders by their real paths. A linked file is a module where the link is. */
const realTarget = (fs: FileSystem, given: string): Effect.Effect<Pick<LspRequest, "path" | "isFolder">, LspError> =>
  Effect.gen(function* () {
    const isFolder = (yield* fs.stat(given)).type === "Directory"
    const folder = yield* fs.realPath(isFolder ? given : dirname(given))
    return { isFolder, path: isFolder ? folder : join(folder, basename(given)) }
  }).pipe(Effect.mapError((cause) => SourceUnreadable.from(given, cause)))

const makePool = Effect.gen(function* () {
  const settings = yield* Settings
  const fs = yield* FileSystem
  const { workdir, readOnly, lspTimeout: seconds } = settings
  const processes = new Processes(yield* FiberSet.makeRuntime<SessionServices>(), yield* Effect.clock)
  let restarts = 0

  const catalog = makeCatalog(settings)

  const serversFor = Effect.fnUntraced(function* (path: string, isFolder: boolean) {
    const servers = yield* catalog(path)
    if (isFolder ? servers.length > 0 : anyHandles(servers, path)) return servers
    const extensions = servers.flatMap(extensionsOf)
    if (isFolder) return yield* new NoLanguageServer({ extensions, readOnly })
    const installHint = settings.lsp || readOnly ? undefined : installHintFor(path)
    return yield* new NoLanguageServer({ path: basename(path), extensions, installHint, readOnly })
  })

  const begin = Effect.fn("LspPool.begin")(function* (given: string): Effect.fn.Return<LspRequest, LspError> {
    const deadline = { at: (yield* Clock.currentTimeMillis) + seconds * 1000, seconds }
    const { path, isFolder } = yield* realTarget(fs, given)
    const servers = yield* serversFor(path, isFolder)
    return {
      path,
      isFolder,
      workdir,
      servers,
      deadline,
      restarts,
      followedFolder: () => followedFolder(workdir, path),
      groupByRoot: (paths, chosen = servers) => chosen.flatMap((server) => groupByRoot(server, workdir, paths)),
      isRunning: (root) => processes.activeAt(root)?.session !== undefined,
      use: (root, work) => lend(processes, root, deadline, work),
      useWithTexts: (root, texts, work) => lendWithTexts(processes, root, texts, deadline, work),
      read: (file) => readSource(fs, file),
    }
  })

  return LspPool.of({
    begin,
    running: Effect.sync(() => processes.count),
    runningServers: () => [...new Map(processes.active().map(({ root }) => [root.server.name, root.server])).values()],
    runningRoots: (server, paths) =>
      groupByRoot(server, workdir, paths).flatMap((group) => {
        const session = processes.activeAt(group.root)?.session
        return session ? [{ ...group, session }] : []
      }),
    useIfRunning: (root, work) => lendIfRunning(processes, root, work),
    restart: Effect.fn("LspPool.restart")(function* (name) {
      const running = processes.active().map(({ root }) => root.server)
      const servers = running.length > 0 ? [...(yield* catalog(workdir)), ...running] : yield* serversFor(workdir, true)
      const known = [...new Set(servers.map((server) => server.name))]
      if (name !== undefined && !known.includes(name)) return yield* new UnknownServer({ server: name, known })
      restarts++
      return yield* processes.stop(name)
    }),
  })
})

export const LspPoolLive: Layer.Layer<LspPool, never, SessionServices> = Layer.scoped(LspPool, makePool)
