/** The live `Symbols` service, over the sessions that `LspPool` lends. */
import { FileSystem } from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Disk, DiskLive } from "../../platform/disk.ts"
import { LspPool, type LspRequest } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import { Search } from "../../services/search.ts"
import { Settings } from "../../services/settings.ts"
import { Symbols } from "../../services/symbols.ts"
import { calls } from "./calls.ts"
import { findClash } from "./clash.ts"
import { codeActions, planCodeAction } from "./code-actions.ts"
import { declarations } from "./declarations.ts"
import { define } from "./describe.ts"
import { withOutline } from "./file-outline.ts"
import { implementations } from "./implementations.ts"
import { findSymbols } from "./matches.ts"
import { planMove } from "./move.ts"
import { planRename } from "./rename.ts"
import { resolve } from "./resolve.ts"

export const SymbolsLive: Layer.Layer<Symbols, never, LspPool | Settings | FileSystem | Search> = Layer.effect(
  Symbols,
  Effect.gen(function* () {
    const pool = yield* LspPool
    const { workdir } = yield* Settings
    const services = Context.pick(FileSystem, Disk, Search)(yield* Effect.context<FileSystem | Disk | Search>())

    const about = <A, E>(
      path: string,
      work: (request: LspRequest) => Effect.Effect<A, E, FileSystem | Disk | Search>,
    ): Effect.Effect<A, E | LspError> => Effect.provide(Effect.flatMap(pool.begin(path), work), services)

    return Symbols.of({
      resolve: (query) => about(query.path, (request) => resolve(request, query)),
      implementations: (query) => about(query.path, (request) => implementations(request, query)),
      define: (query) => about(query.path, (request) => define(request, query)),
      calls: (query, direction) => about(query.path, (request) => calls(request, query, direction)),
      outline: (path) => about(path, (request) => withOutline(request, (_, outline) => Effect.succeed(outline))),
      findSymbols: (path, query) => about(path, (request) => findSymbols(request, query)),
      declarations: (path, symbol) => about(path, (request) => declarations(request, symbol)),
      planRename: (symbol, newName, unexplained) =>
        about(symbol.anchor.path, (request) => planRename(request, symbol, newName, unexplained)),
      planMove: (move) => about(move.from, (request) => planMove(request, move)),
      codeActions: (selection) => about(selection.path, (request) => codeActions(request, selection)),
      planCodeAction: (selection, action) =>
        about(selection.path, (request) => planCodeAction(request, selection, action)),
      findClash: (possible) => about(workdir, (request) => findClash(request, possible)),
    })
  }),
).pipe(Layer.provide(DiskLive))
