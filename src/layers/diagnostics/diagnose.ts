/** Diagnostics of a file or a folder, with an account of every file that was not checked. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { type Coverage, combine, complete, leftOut } from "../../domain/coverage/coverage.ts"
import { anyHandles } from "../../domain/lsp/files.ts"
import type { Problem } from "../../domain/lsp/problems.ts"
import { loadIsSource, withoutServer } from "../../domain/lsp/source-code.ts"
import type { Checked, Diagnosis } from "../../services/diagnostics.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError, ServerError, SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { Search } from "../../services/search.ts"
import { limits } from "./limits.ts"
import { projectFiles } from "./project-files.ts"
import type { OpenSaved, RootCheck, SavedChecks } from "./saved-checks.ts"

const NAMED_CAUSES = 4

const checkFiles = Effect.fnUntraced(function* (request: LspRequest, check: RootCheck, session: Session) {
  // A server that has been replaced, as for a new configuration, may have given other answers than this one would.
  check.answers.clear()
  check.session = session
  for (const path of request.isFolder ? check.paths : []) {
    const problems = session.cachedProblems(path)
    if (problems) check.answers.set(path, Either.right(problems))
  }
  const checkFile = (path: string): Effect.Effect<unknown, SessionError> =>
    session.diagnose(path).pipe(
      Effect.map(Either.right),
      Effect.catchTag("RequestRefused", "SourceUnreadable", (error) => Effect.succeed(Either.left(error))),
      Effect.map((answer) => check.answers.set(path, answer)),
    )
  const rest = check.paths.filter((path) => !check.answers.has(path))
  yield* Effect.forEach(rest, checkFile, { concurrency: session.parallelChecks })
  check.warnings = session.warnings(check.paths)
})

const failuresOf = ({ answers }: RootCheck): ReadonlyArray<ServerError> => Arr.getLefts(answers.values())

const failedWith = (check: RootCheck, tag: ServerError["_tag"]): boolean =>
  failuresOf(check).some(({ _tag }) => _tag === tag)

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
    const earlier = saved.get(check.root.key)
    if (request.isRunning(check.root)) running.push(check)
    else if (earlier && failedWith(earlier, "ServerFailed")) crashed.push(check)
    else if (earlier && check.paths.every((path) => earlier.answers.has(path))) {
      const wanted = new Set(check.paths)
      check.answers = new Map([...earlier.answers].filter(([path]) => wanted.has(path)))
      check.warnings = earlier.warnings
    } else waiting.push(check)
  }
  const askAndSave = Effect.fnUntraced(function* (check: RootCheck) {
    const outcome = yield* Effect.either(request.use(check.root, (session) => checkFiles(request, check, session)))
    for (const path of check.paths) {
      if (Either.isLeft(outcome) && !check.answers.has(path)) check.answers.set(path, Either.left(outcome.left))
    }
    if (!failedWith(check, "ServerNotReady")) saved.set(check.root.key, check)
  })
  // The running servers are asked first and all at once, so that none is stopped with its work half done.
  const askRunning = Effect.forEach(running, askAndSave, { concurrency: "unbounded" })
  const askOthers = Effect.forEach([...waiting, ...crashed], askAndSave, { concurrency: limits.parallelServers })
  yield* Effect.zip(askRunning, Effect.zipRight(Effect.yieldNow(), askOthers), { concurrent: true })
})

const reasonOf = (error: ServerError): string => {
  if (error._tag === "SourceUnreadable") return `cannot be read: ${error.reason}.`
  if (error._tag !== "ServerNotReady") return error.message
  return `${error.server} did not get to them within ${error.seconds} s. Call again to go on, or name a file or folder.`
}

const coverageOf = ({ answers, warnings }: RootCheck): Coverage => {
  const gaps = [...answers].flatMap(([path, answer]) =>
    Either.isLeft(answer) ? leftOut("not checked", [path], reasonOf(answer.left)).gaps : [],
  )
  return { gaps, warnings }
}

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
  for (const [path, answer] of checks.flatMap(({ answers }) => [...answers])) {
    if (Either.isRight(answer)) found.set(path, [...(found.get(path) ?? []), ...answer.right])
  }
  return files.flatMap((path) => {
    const problems = found.get(path)?.sort((a, b) => a.line - b.line || a.column - b.column)
    return problems ? [{ path, problems }] : []
  })
}

/** The files that the call is about, and what no server will check among them. */
const listFiles = Effect.fnUntraced(function* (request: LspRequest) {
  if (!request.isFolder) return { files: [request.path], coverage: complete }
  const { found, coverage } = yield* projectFiles(request.path)
  const isHandled = (path: string): boolean => anyHandles(request.servers, path)
  const others = found.filter((path) => !isHandled(path))
  const unhandledSources = others.length > 0 ? others.filter(yield* loadIsSource) : []
  return { files: found.filter(isHandled), coverage: combine([withoutServer(unhandledSources), coverage]) }
})

export const diagnose = Effect.fn("Diagnostics.diagnose")(function* (
  request: LspRequest,
  openSaved: OpenSaved,
): Effect.fn.Return<Diagnosis, LspError, Search | Scope.Scope> {
  const { files, coverage } = yield* listFiles(request)
  const checks = request.groupByRoot(files).map((group): RootCheck => ({ ...group, answers: new Map(), warnings: [] }))
  // A single root's server stays running, and caches its own answers.
  const opened = request.isFolder && checks.length > 1 ? Effect.disconnect(openSaved(request)) : undefined
  const saved = opened ? yield* Effect.timeoutOption(opened, request.deadline.seconds * 1000) : Option.none()
  yield* checkRoots(
    request,
    checks,
    Option.getOrElse(saved, () => new Map()),
  )
  const checked = checkedAmong(files, checks)
  const [failure] = checks.flatMap(failuresOf)
  if (failure && checked.length === 0) return yield* failure
  return { checked, coverage: combine([withFewCauses(combine(checks.map(coverageOf))), coverage]) }
}, Effect.scoped)
