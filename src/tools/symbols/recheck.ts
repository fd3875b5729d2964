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

/** Lets the running servers finish their checks. It keeps no answer, so the report can still tell new errors from old. */
const awaitChecks = (pool: LspPool["Type"], paths: ReadonlyArray<string>): Effect.Effect<unknown> =>
  Effect.forEach(
    pool.runningServers().flatMap((server) => pool.runningRoots(server, paths.slice(0, AWAITED_FILES))),
    ({ root, paths }) =>
      pool.useIfRunning(root, (session) =>
        Effect.forEach(paths, (path) => Effect.ignore(session.rawDiagnostics(path)), {
          concurrency: session.parallelChecks,
        }),
      ),
    { concurrency: "unbounded" },
  ).pipe(Effect.timeoutOption(CHECK_WAIT))

export const withLongerWait =
  (pool: LspPool["Type"]) =>
  (diagnostics: Diagnostics["Type"]): Diagnostics["Type"] => ({
    ...diagnostics,
    beginRecheck: (files) =>
      Effect.map(diagnostics.beginRecheck(files), (recheck) =>
        Effect.zipRight(
          Effect.suspend(() => awaitChecks(pool, files.written)),
          recheck,
        ),
      ),
  })
