/** Diagnostics of a file or a folder, with an account of every file that was not checked. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Coverage, combine, complete, leftOut, withWarnings } from "../../domain/coverage/coverage.ts"
import type { Checked, Diagnosis, LspError, Problem, ServerError } from "../../services/lsp.ts"
import type { Search } from "../../services/search.ts"
import { type Diagnostics, messageOf } from "./adapters/default.ts"
import { handles } from "./config.ts"
import { limits } from "./limits.ts"
import { projectFiles } from "./project-files.ts"
import { NOTHING_SAVED, type SavedCheck, type SavedChecks, type SavedView } from "./saved-checks.ts"
import type { Session, SessionError } from "./session.ts"
import { bySite, type Job, type SiteFiles } from "./sites.ts"
import { type IsSource, withoutServer } from "./source-files.ts"

/** What diagnostics keep from one call to the next. */
export interface DiagnoseState {
  readonly saved: SavedChecks
  /** Loads the list of languages on its first run. */
  readonly isSource: Effect.Effect<IsSource>
}

/** What one call learns of one site. It is filled as answers come, so that a call that runs out of time has them. */
interface SiteCheck extends SiteFiles {
  readonly results: Map<string, Diagnostics>
  readonly failures: Map<string, ServerError>
  warnings: ReadonlyArray<string>
  session: Session | undefined
}

const NAMED_CAUSES = 4

/** By the protocol's numbers. Hints are left out. */
const SEVERITIES = [undefined, "error", "warning", "info", undefined] as const

export const problemsOf = (items: Diagnostics): ReadonlyArray<Problem> =>
  items.flatMap((item) => {
    const { range, source } = item
    const severity = SEVERITIES[item.severity || 1]
    const place = { line: range.start.line + 1, column: range.start.character + 1 }
    return severity ? [{ ...place, severity, message: messageOf(item), source }] : []
  })

/** Why the diagnostics of these files may be incomplete. */
export const warningsFor = (session: Session, paths: ReadonlyArray<string>): ReadonlyArray<string> => [
  ...session.warnings(),
  ...session.adapter.diagnosticWarnings(paths),
]

const checkFile = (check: SiteCheck, session: Session, path: string): Effect.Effect<unknown, SessionError> => {
  const skip = (error: ServerError): Effect.Effect<unknown> => Effect.sync(() => check.failures.set(path, error))
  return session.diagnose(path).pipe(
    Effect.map((items) => check.results.set(path, items)),
    Effect.catchTags({ RequestRefused: skip, SourceUnreadable: skip }),
  )
}

const checkFiles = Effect.fnUntraced(function* (
  job: Job,
  check: SiteCheck,
  session: Session,
): Effect.fn.Return<void, SessionError> {
  // A server that has been replaced, as for a new configuration, may have given other answers than this one would.
  check.results.clear()
  check.failures.clear()
  check.session = session
  for (const path of job.isFolder ? check.paths : []) {
    const items = session.remembered(path)
    if (items) check.results.set(path, items)
  }
  const rest = check.paths.filter((path) => !check.results.has(path))
  // The waits for a pushing server's silence take no work, so many run side by side.
  const concurrency =
    session.adapter.quietTimeMs() > 0 && !session.client.pulls ? limits.parallelWaits : limits.parallelFiles
  yield* Effect.forEach(rest, (path) => checkFile(check, session, path), { concurrency })
  check.warnings = warningsFor(session, check.paths)
})

const askServer = (job: Job, check: SiteCheck): Effect.Effect<void> =>
  Effect.catchAll(
    job.pool.use(check.site, job.deadline, (session) => checkFiles(job, check, session)),
    (error) =>
      Effect.sync(() => {
        const unanswered = check.paths.filter((path) => !check.results.has(path) && !check.failures.has(path))
        for (const path of unanswered) check.failures.set(path, error)
      }),
  )

const ranOutOfTime = ({ failures }: SiteCheck): boolean =>
  [...failures.values()].some(({ _tag }) => _tag === "ServerNotReady")

/** Fills in a check from an earlier call's. False if that has no answer for one of the files. */
const restore = (check: SiteCheck, saved: SavedView): boolean => {
  const earlier = saved.get(check.site)
  if (!earlier || !check.paths.every((path) => earlier.results.has(path) || earlier.failures.has(path))) return false
  for (const path of check.paths) {
    const items = earlier.results.get(path)
    const failure = earlier.failures.get(path)
    if (items) check.results.set(path, items)
    else if (failure) check.failures.set(path, failure)
  }
  check.warnings = earlier.warnings
  return true
}

const hasCrashed = ({ failures }: Pick<SavedCheck, "failures">): boolean =>
  [...failures.values()].some(({ _tag }) => _tag === "ServerFailed")

/** Each call gets further than the last: it takes what is saved, and tries the servers that failed after all others. */
const checkSites = Effect.fnUntraced(function* (job: Job, checks: ReadonlyArray<SiteCheck>, saved: SavedView) {
  const running: Array<SiteCheck> = []
  const waiting: Array<SiteCheck> = []
  const crashed: Array<SiteCheck> = []
  for (const check of checks) {
    const earlier = saved.get(check.site)
    if (job.pool.sessionAt(check.site)) running.push(check)
    else if (earlier && hasCrashed(earlier)) crashed.push(check)
    else if (!restore(check, saved)) waiting.push(check)
  }
  const askAndSave = Effect.fnUntraced(function* (check: SiteCheck) {
    yield* askServer(job, check)
    if (!ranOutOfTime(check)) saved.set(check.site, check)
  })
  // The running servers are asked first and all at once, so that none is stopped with its work half done.
  yield* Effect.all(
    [
      Effect.forEach(running, askAndSave, { concurrency: "unbounded" }),
      Effect.zipRight(
        Effect.yieldNow(),
        Effect.forEach([...waiting, ...crashed], askAndSave, { concurrency: limits.parallelServers }),
      ),
    ],
    { concurrency: "unbounded" },
  )
})

/** A single site's server stays running, and remembers its own answers. */
const openSaved = (job: Job, saved: SavedChecks, sites: number): Effect.Effect<SavedView, never, Scope.Scope> => {
  if (!job.isFolder || sites <= 1) return Effect.succeed(NOTHING_SAVED)
  const duration = job.deadline.seconds * 1000
  const opened = Effect.disconnect(saved.open(job.path))
  return Effect.timeoutTo(opened, { duration, onSuccess: (view) => view, onTimeout: () => NOTHING_SAVED })
}

const reasonOf = (error: ServerError): string => {
  if (error._tag === "SourceUnreadable") return `cannot be read: ${error.reason}.`
  if (error._tag !== "ServerNotReady") return error.message
  return `${error.server} did not get to them within ${error.seconds} s. Call again to go on, or name a file or folder.`
}

const coverageOf = ({ failures, warnings }: SiteCheck): Coverage =>
  combine([
    ...[...failures].map(([path, error]) => leftOut("not checked", [path], reasonOf(error))),
    withWarnings(warnings),
  ])

/** With a cause for each of a hundred roots, a result would have no room to give any. */
const shortened = ({ gaps, warnings }: Coverage): Coverage => {
  const detail = "for the cause, name one as file_path"
  const moreWarnings = warnings.length - NAMED_CAUSES
  return {
    gaps: gaps.map((gap, index) => (index < NAMED_CAUSES ? gap : { ...gap, detail })),
    warnings: [...warnings.slice(0, NAMED_CAUSES), ...(moreWarnings > 0 ? [`${moreWarnings} more warning(s)`] : [])],
  }
}

/** A file may have several servers, such as a linter beside a type checker. */
const checkedAmong = (files: ReadonlyArray<string>, checks: ReadonlyArray<SiteCheck>): ReadonlyArray<Checked> => {
  const found = new Map<string, Array<Problem>>()
  for (const { results } of checks) {
    for (const [path, items] of results) found.set(path, [...(found.get(path) ?? []), ...problemsOf(items)])
  }
  return files.flatMap((path) => {
    const problems = found.get(path)?.sort((a, b) => a.line - b.line || a.column - b.column)
    return problems ? [{ path, problems }] : []
  })
}

/** The files that the call is about, and what no server will check among them. */
const listFiles = Effect.fnUntraced(function* (job: Job, state: DiagnoseState) {
  if (!job.isFolder) return { files: [job.path], coverage: complete }
  const { found, coverage } = yield* projectFiles(job.path)
  const isHandled = (path: string): boolean => job.servers.some((server) => handles(server, path))
  const others = found.filter((path) => !isHandled(path))
  const unhandledSources = others.length > 0 ? others.filter(yield* state.isSource) : []
  return { files: found.filter(isHandled), coverage: combine([withoutServer(unhandledSources), coverage]) }
})

export const diagnose = Effect.fn("LspPool.diagnose")(function* (
  job: Job,
  state: DiagnoseState,
): Effect.fn.Return<Diagnosis, LspError, Search | Scope.Scope> {
  const { files, coverage } = yield* listFiles(job, state)
  const checks = bySite(job, files).map(
    (group): SiteCheck => ({ ...group, results: new Map(), failures: new Map(), warnings: [], session: undefined }),
  )
  yield* checkSites(job, checks, yield* openSaved(job, state.saved, checks.length))
  const checked = checkedAmong(files, checks)
  const [failure] = checks.flatMap(({ failures }) => [...failures.values()])
  if (failure && checked.length === 0) return yield* failure
  return { checked, coverage: combine([shortened(combine(checks.map(coverageOf))), coverage]) }
}, Effect.scoped)
