/** Diagnostics of a file or a folder, with an account of every file that was not checked. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Coverage, combine, complete, leftOut, withWarnings } from "../../domain/coverage/coverage.ts"
import { anyHandles } from "../../domain/lsp/files.ts"
import type { Problem } from "../../domain/lsp/problems.ts"
import { type IsSource, withoutServer } from "../../domain/lsp/source-code.ts"
import type { Checked, Diagnosis } from "../../services/diagnostics.ts"
import type { LspRequest, RootFiles } from "../../services/lsp.ts"
import type { LspError, ServerError, SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { Search } from "../../services/search.ts"
import { limits } from "./limits.ts"
import { projectFiles } from "./project-files.ts"
import { NOTHING_SAVED, type OpenSaved, type SavedCheck, type SavedChecks } from "./saved-checks.ts"

/** What diagnostics keep from one call to the next. */
export interface DiagnoseState {
  readonly openSaved: OpenSaved
  /** Loads the list of languages on its first run. */
  readonly isSource: Effect.Effect<IsSource>
}

/** What one call learns of one root. It is filled as answers come, so that a call that runs out of time has them. */
interface RootCheck extends RootFiles {
  readonly results: Map<string, ReadonlyArray<Problem>>
  readonly failures: Map<string, ServerError>
  warnings: ReadonlyArray<string>
  session: Session | undefined
}

const NAMED_CAUSES = 4

const checkFile = (check: RootCheck, session: Session, path: string): Effect.Effect<unknown, SessionError> => {
  const skip = (error: ServerError): Effect.Effect<unknown> => Effect.sync(() => check.failures.set(path, error))
  return session.diagnose(path).pipe(
    Effect.map((problems) => check.results.set(path, problems)),
    Effect.catchTags({ RequestRefused: skip, SourceUnreadable: skip }),
  )
}

const checkFiles = Effect.fnUntraced(function* (
  request: LspRequest,
  check: RootCheck,
  session: Session,
): Effect.fn.Return<void, SessionError> {
  // A server that has been replaced, as for a new configuration, may have given other answers than this one would.
  check.results.clear()
  check.failures.clear()
  check.session = session
  for (const path of request.isFolder ? check.paths : []) {
    const problems = session.cachedProblems(path)
    if (problems) check.results.set(path, problems)
  }
  const rest = check.paths.filter((path) => !check.results.has(path))
  yield* Effect.forEach(rest, (path) => checkFile(check, session, path), { concurrency: session.parallelChecks })
  check.warnings = session.diagnosticWarnings(check.paths)
})

const askServer = (request: LspRequest, check: RootCheck): Effect.Effect<void> =>
  Effect.catchAll(
    request.use(check.root, (session) => checkFiles(request, check, session)),
    (error) =>
      Effect.sync(() => {
        const unanswered = check.paths.filter((path) => !check.results.has(path) && !check.failures.has(path))
        for (const path of unanswered) check.failures.set(path, error)
      }),
  )

const ranOutOfTime = ({ failures }: RootCheck): boolean =>
  [...failures.values()].some(({ _tag }) => _tag === "ServerNotReady")

/** Fills in a check from an earlier call's. False if that has no answer for one of the files. */
const restore = (check: RootCheck, saved: SavedChecks): boolean => {
  const earlier = saved.get(check.root)
  if (!earlier || !check.paths.every((path) => earlier.results.has(path) || earlier.failures.has(path))) return false
  for (const path of check.paths) {
    const problems = earlier.results.get(path)
    const failure = earlier.failures.get(path)
    if (problems) check.results.set(path, problems)
    else if (failure) check.failures.set(path, failure)
  }
  check.warnings = earlier.warnings
  return true
}

const hasCrashed = ({ failures }: Pick<SavedCheck, "failures">): boolean =>
  [...failures.values()].some(({ _tag }) => _tag === "ServerFailed")

/** Each call gets further than the last: it takes what is saved, and tries the servers that failed after all others. */
const checkRoots = Effect.fnUntraced(function* (
  request: LspRequest,
  checks: ReadonlyArray<RootCheck>,
  saved: SavedChecks,
) {
  const running: Array<RootCheck> = []
  const waiting: Array<RootCheck> = []
  const crashed: Array<RootCheck> = []
  for (const check of checks) {
    const earlier = saved.get(check.root)
    if (request.isRunning(check.root)) running.push(check)
    else if (earlier && hasCrashed(earlier)) crashed.push(check)
    else if (!restore(check, saved)) waiting.push(check)
  }
  const askAndSave = Effect.fnUntraced(function* (check: RootCheck) {
    yield* askServer(request, check)
    if (!ranOutOfTime(check)) saved.set(check.root, check)
  })
  // The running servers are asked first and all at once, so that none is stopped with its work half done.
  const askRunning = Effect.forEach(running, askAndSave, { concurrency: "unbounded" })
  const askOthers = Effect.forEach([...waiting, ...crashed], askAndSave, { concurrency: limits.parallelServers })
  yield* Effect.zip(askRunning, Effect.zipRight(Effect.yieldNow(), askOthers), { concurrent: true })
})

/** A single root's server stays running, and caches its own answers. */
const openSaved = (
  request: LspRequest,
  state: DiagnoseState,
  roots: number,
): Effect.Effect<SavedChecks, never, Scope.Scope> => {
  if (!request.isFolder || roots <= 1) return Effect.succeed(NOTHING_SAVED)
  const duration = request.deadline.seconds * 1000
  const opened = Effect.disconnect(state.openSaved(request))
  return Effect.timeoutTo(opened, { duration, onSuccess: (view) => view, onTimeout: () => NOTHING_SAVED })
}

const reasonOf = (error: ServerError): string => {
  if (error._tag === "SourceUnreadable") return `cannot be read: ${error.reason}.`
  if (error._tag !== "ServerNotReady") return error.message
  return `${error.server} did not get to them within ${error.seconds} s. Call again to go on, or name a file or folder.`
}

const coverageOf = ({ failures, warnings }: RootCheck): Coverage =>
  combine([
    ...[...failures].map(([path, error]) => leftOut("not checked", [path], reasonOf(error))),
    withWarnings(warnings),
  ])

/** With a cause for each of a hundred roots, a result would have no room to give any. */
const withFewCauses = ({ gaps, warnings }: Coverage): Coverage => {
  const detail = "for the cause, name one as file_path"
  const moreWarnings = warnings.length - NAMED_CAUSES
  return {
    gaps: gaps.map((gap, index) => (index < NAMED_CAUSES ? gap : { ...gap, detail })),
    warnings: [...warnings.slice(0, NAMED_CAUSES), ...(moreWarnings > 0 ? [`${moreWarnings} more warning(s)`] : [])],
  }
}

/** A file may have several servers, such as a linter beside a type checker. */
const checkedAmong = (files: ReadonlyArray<string>, checks: ReadonlyArray<RootCheck>): ReadonlyArray<Checked> => {
  const found = new Map<string, Array<Problem>>()
  for (const { results } of checks) {
    for (const [path, problems] of results) found.set(path, [...(found.get(path) ?? []), ...problems])
  }
  return files.flatMap((path) => {
    const problems = found.get(path)?.sort((a, b) => a.line - b.line || a.column - b.column)
    return problems ? [{ path, problems }] : []
  })
}

/** The files that the call is about, and what no server will check among them. */
const listFiles = Effect.fnUntraced(function* (request: LspRequest, state: DiagnoseState) {
  if (!request.isFolder) return { files: [request.path], coverage: complete }
  const { found, coverage } = yield* projectFiles(request.path)
  const isHandled = (path: string): boolean => anyHandles(request.servers, path)
  const others = found.filter((path) => !isHandled(path))
  const unhandledSources = others.length > 0 ? others.filter(yield* state.isSource) : []
  return { files: found.filter(isHandled), coverage: combine([withoutServer(unhandledSources), coverage]) }
})

export const diagnose = Effect.fn("Diagnostics.diagnose")(function* (
  request: LspRequest,
  state: DiagnoseState,
): Effect.fn.Return<Diagnosis, LspError, Search | Scope.Scope> {
  const { files, coverage } = yield* listFiles(request, state)
  const checks = request
    .groupByRoot(files)
    .map(
      (group): RootCheck => ({ ...group, results: new Map(), failures: new Map(), warnings: [], session: undefined }),
    )
  yield* checkRoots(request, checks, yield* openSaved(request, state, checks.length))
  const checked = checkedAmong(files, checks)
  const [failure] = checks.flatMap(({ failures }) => [...failures.values()])
  if (failure && checked.length === 0) return yield* failure
  return { checked, coverage: combine([withFewCauses(combine(checks.map(coverageOf))), coverage]) }
}, Effect.scoped)
