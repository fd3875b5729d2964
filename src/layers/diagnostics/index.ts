/** The live `Diagnostics` service, over the sessions that `LspPool` lends. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Diagnostics } from "../../services/diagnostics.ts"
import type { FileTree } from "../../services/file-tree.ts"
import { LspPool } from "../../services/lsp.ts"
import { Search } from "../../services/search.ts"
import { Settings } from "../../services/settings.ts"
import { diagnose } from "./diagnose.ts"
import { beginRecheck } from "./recheck.ts"
import { makeSavedChecks } from "./saved-checks.ts"

export const DiagnosticsLive: Layer.Layer<Diagnostics, never, LspPool | Settings | Search | FileTree> = Layer.scoped(
  Diagnostics,
  Effect.gen(function* () {
    const pool = yield* LspPool
    const { workdir } = yield* Settings
    const withSearch = Effect.provideService(Search, yield* Search)
    const openSaved = yield* makeSavedChecks
    const recheckState = { pool, workdir, hasBaseline: new WeakMap() }
    return Diagnostics.of({
      diagnose: (path) => withSearch(Effect.flatMap(pool.begin(path), (request) => diagnose(request, openSaved))),
      beginRecheck: (files) => withSearch(Effect.map(beginRecheck(recheckState, files), withSearch)),
    })
  }),
)
