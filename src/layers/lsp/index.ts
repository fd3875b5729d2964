import { basename, dirname, join } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { FileTree } from "../../services/file-tree.ts"
import { type LspError, LspPool, NoLanguageServer, UnknownServer } from "../../services/lsp.ts"
import { Search } from "../../services/search.ts"
import { Settings } from "../../services/settings.ts"
import { findClash } from "../symbols/clash.ts"
import { declarations } from "../symbols/declarations.ts"
import { calls, define } from "../symbols/describe.ts"
import { outline } from "../symbols/file-outline.ts"
import { findSymbols } from "../symbols/matches.ts"
import { planRename } from "../symbols/rename.ts"
import { resolve } from "../symbols/resolve.ts"
import { makeCatalog } from "./catalog.ts"
import { extensionsOf, handles } from "./config.ts"
import { diagnose } from "./diagnose.ts"
import { makePool } from "./pool.ts"
import { beginRecheck } from "./recheck.ts"
import { makeSavedChecks } from "./saved-checks.ts"
import type { Job } from "./sites.ts"
import { unreadable } from "./source.ts"
import { loadIsSource } from "./source-files.ts"

export const LspPoolLive: Layer.Layer<LspPool, never, Settings | FileSystem | Search | FileTree> = Layer.scoped(
  LspPool,
  Effect.gen(function* () {
    const settings = yield* Settings
    const fs = yield* FileSystem
    const services = Context.add(Context.make(FileSystem, fs), Search, yield* Search)
    const pool = yield* makePool
    const { workdir, readOnly, lspTimeout: seconds } = settings
    const diagnoseState = {
      saved: yield* makeSavedChecks(workdir),
      isSource: yield* Effect.cached(Effect.uninterruptible(loadIsSource)),
    }
    const recheckState = { pool, workdir, prepared: new WeakMap() }

    const available = Effect.filterOrFail(
      makeCatalog(settings),
      (servers) => servers.length > 0,
      () => new NoLanguageServer({ extensions: [], readOnly }),
    )

    const begin = Effect.fn("LspPool.begin")(function* (given: string): Effect.fn.Return<Job, LspError> {
      const deadline = { at: (yield* Clock.currentTimeMillis) + seconds * 1000, seconds }
      const servers = yield* available
      // Servers and the watcher know folders by their real paths. A linked file is a module where the link is.
      const { isFolder, path } = yield* Effect.gen(function* () {
        const isFolder = (yield* fs.stat(given)).type === "Directory"
        const folder = yield* fs.realPath(isFolder ? given : dirname(given))
        return { isFolder, path: isFolder ? folder : join(folder, basename(given)) }
      }).pipe(Effect.mapError((error) => unreadable(given, error)))
      if (!isFolder && !servers.some((server) => handles(server, path))) {
        return yield* new NoLanguageServer({
          path: basename(path),
          extensions: servers.flatMap(extensionsOf),
          readOnly,
        })
      }
      return { pool, deadline, servers, workdir, path, isFolder }
    })

    const about = <A, E>(
      path: string,
      work: (job: Job) => Effect.Effect<A, E, FileSystem | Search>,
    ): Effect.Effect<A, E | LspError> => Effect.provide(Effect.flatMap(begin(path), work), services)

    return LspPool.of({
      diagnose: (path) => about(path, (job) => diagnose(job, diagnoseState)),
      resolve: (query) => about(query.path, (job) => resolve(job, query)),
      define: (query) => about(query.path, (job) => define(job, query)),
      calls: (query, direction) => about(query.path, (job) => calls(job, query, direction)),
      outline: (path) => about(path, outline),
      findSymbols: (path, query) => about(path, (job) => findSymbols(job, query)),
      declarations: (path, symbol) => about(path, (job) => declarations(job, symbol)),
      planRename: (symbol, newName, unexplained) =>
        about(symbol.anchor.path, (job) => planRename(job, symbol, newName, unexplained)),
      findClash: (suspects) => about(workdir, (job) => findClash(job, suspects)),
      beginRecheck: (files) =>
        beginRecheck(recheckState, files).pipe(Effect.map(Effect.provide(services)), Effect.provide(services)),
      running: Effect.sync(pool.size),
      restart: Effect.fn("LspPool.restart")(function* (name) {
        const known = (yield* available).map((server) => server.name)
        if (name !== undefined && !known.includes(name)) return yield* new UnknownServer({ server: name, known })
        yield* diagnoseState.saved.clear
        return yield* pool.stop(name)
      }),
    })
  }),
)
