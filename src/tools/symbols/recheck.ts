/** How the report of errors after a server's change differs from that after an edit. */
import * as Effect from "effect/Effect"
import type { Diagnostics, Recheck } from "../../services/diagnostics.ts"
import type { LspPool } from "../../services/lsp.ts"

/** Nobody has read the code that a server writes, so its errors are worth a longer wait than an edit's. */
const CHECK_WAIT = "10 seconds"
const AWAITED_FILES = 30

const withoutCleanFiles = (result: Recheck): Recheck => ({
  ...result,
  checked: result.checked.filter(({ problems }) => problems.some(({ severity }) => severity === "error")),
})

/** Reports the errors in the changed files, but never that they have none: the files that were left may be broken. */
export const withoutCleanReports = (diagnostics: Diagnostics["Type"]): Diagnostics["Type"] => ({
  ...diagnostics,
  beginRecheck: (files) => Effect.map(diagnostics.beginRecheck(files), Effect.map(withoutCleanFiles)),
})

/**
 * Lets the running servers finish their checks, after a restart if the change calls for one. It keeps no answer, so the
 * report can still tell new errors from old.
 */
const awaitChecks = (pool: LspPool["Type"], written: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.gen(function* () {
    const awaited = written.slice(0, AWAITED_FILES)
    for (const { root, paths } of pool.runningServers().flatMap((server) => pool.runningRoots(server, awaited))) {
      const request = yield* pool.begin(root.folder)
      yield* request.use(root, (session) =>
        Effect.forEach(paths, (path) => Effect.ignore(session.rawDiagnostics(path)), {
          concurrency: session.parallelChecks,
        }),
      )
    }
  }).pipe(Effect.timeout(CHECK_WAIT), Effect.ignore)

export const withLongerWait =
  (pool: LspPool["Type"]) =>
  (diagnostics: Diagnostics["Type"]): Diagnostics["Type"] => ({
    ...diagnostics,
    beginRecheck: (files) =>
      Effect.map(diagnostics.beginRecheck(files), (recheck) =>
        Effect.zipRight(awaitChecks(pool, files.written), recheck),
      ),
  })
