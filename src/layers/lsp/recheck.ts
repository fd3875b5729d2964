/** Diagnostics of files that were just changed, and of their importers, from the servers that happen to be running. */
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { ChangedFiles, Problem, Recheck, Rechecked } from "../../services/lsp.ts"
import type { Search } from "../../services/search.ts"
import type { LanguageServerConfig } from "../../services/settings.ts"
import { handles } from "./config.ts"
import { problemsOf, warningsFor } from "./diagnose.ts"
import { possibleImporters } from "./importers.ts"
import { limits } from "./limits.ts"
import type { Pool } from "./pool.ts"
import type { Session, SessionError } from "./session.ts"
import { bySite, type SiteFiles } from "./sites.ts"

export interface RecheckState {
  readonly pool: Pool
  readonly workdir: string
  /** For each session, the changed files for which it has been asked about the time before. */
  readonly prepared: WeakMap<Session, Set<string>>
}

/** One server's part in a recheck. It is filled as answers come, so that there is a result when the time is up. */
interface Part {
  readonly server: LanguageServerConfig
  /** The written and the removed files of the server. */
  readonly changed: ReadonlyArray<string>
  /** Those of the written files whose site is running. */
  readonly written: ReadonlyArray<string>
  readonly answers: Map<string, Rechecked>
  readonly sessions: Set<Session>
  hasCheckedImporters: boolean
}

/** Of a removed folder, this many files stand for all. */
const SAMPLED_REMOVALS = 100

const runningAmong = (
  { pool, workdir }: RecheckState,
  server: LanguageServerConfig,
  paths: ReadonlyArray<string>,
): ReadonlyArray<SiteFiles> => bySite({ servers: [server], workdir }, paths).filter(({ site }) => pool.sessionAt(site))

const partsOf = (state: RecheckState, files: ChangedFiles): ReadonlyArray<Part> =>
  state.pool.runningServers().flatMap((server) => {
    const removed = files.removed.filter((path) => handles(server, path)).slice(0, SAMPLED_REMOVALS)
    const changed = [...files.written.filter((path) => handles(server, path)), ...removed]
    if (runningAmong(state, server, changed).length === 0) return []
    const written = runningAmong(state, server, files.written).flatMap(({ paths }) => paths)
    return [{ server, changed, written, answers: new Map(), sessions: new Set(), hasCheckedImporters: false }]
  })

/** Visits each file whose site is running. A file that fails is left out. */
const forEachFile = (
  state: RecheckState,
  server: LanguageServerConfig,
  paths: ReadonlyArray<string>,
  visit: (session: Session, path: string) => Effect.Effect<unknown, SessionError>,
): Effect.Effect<void> => {
  const visitSite = ({ site, paths }: SiteFiles): Effect.Effect<void> =>
    state.pool.useRunning(site, (session) =>
      Effect.forEach(paths, (path) => Effect.ignore(visit(session, path)), { concurrency: limits.parallelFiles }),
    )
  return Effect.forEach(runningAmong(state, server, paths), visitSite, { concurrency: "unbounded", discard: true })
}

/** Steps that cannot be interrupted finish in the background. Not even a defect may fail the change. */
const withinMs = <E>(ms: number, work: Effect.Effect<unknown, E, Search>): Effect.Effect<void, never, Search> =>
  work.pipe(
    Effect.disconnect,
    Effect.timeoutOption(ms),
    Effect.ignore,
    Effect.catchAllDefect((defect) => Effect.logWarning("the check of a change failed", defect)),
  )

/** True the first time that a session sees one of these files changed. A server that pushes is too slow to be asked. */
const claimBaseline = (state: RecheckState, { server, changed }: Part): boolean => {
  let isNeeded = false
  for (const { site, paths } of runningAmong(state, server, changed)) {
    const session = state.pool.sessionAt(site)
    if (!session?.client.pulls) continue
    const prepared = state.prepared.get(session) ?? new Set()
    state.prepared.set(session, prepared)
    isNeeded ||= paths.some((path) => !prepared.has(path))
    for (const path of paths) prepared.add(path)
  }
  return isNeeded
}

/** Checks the files that have never been checked, so that their old errors are not taken for the change's. */
const takeBaseline = Effect.fnUntraced(function* (state: RecheckState, { server, changed, written }: Part) {
  const checkOnce = (session: Session, path: string): Effect.Effect<unknown, SessionError> =>
    session.lastReport(path) ? Effect.void : session.diagnose(path)
  const [, importers] = yield* Effect.all(
    [forEachFile(state, server, written, checkOnce), possibleImporters(server, state.workdir, changed)],
    { concurrency: "unbounded" },
  )
  yield* forEachFile(state, server, importers.paths, checkOnce)
})

/** Places move with every edit, so problems are told apart by their words. */
const freshAmong = (now: ReadonlyArray<Problem>, before: ReadonlyArray<Problem>): ReadonlySet<Problem> => {
  const growth = new Map<string, number>()
  for (const { message } of now) growth.set(message, (growth.get(message) ?? 0) + 1)
  for (const { message } of before) growth.set(message, (growth.get(message) ?? 0) - 1)
  return new Set(now.filter(({ message }) => (growth.get(message) ?? 0) > 0))
}

const checkFile = Effect.fnUntraced(function* (part: Part, session: Session, path: string) {
  const before = session.lastReport(path)
  const problems = problemsOf(yield* session.diagnose(path, "first error"))
  const fresh = freshAmong(problems, problemsOf(before ?? []))
  part.answers.set(path, { path, problems, fresh, hasBaseline: before !== undefined })
  part.sessions.add(session)
})

const checkPart = Effect.fnUntraced(function* (state: RecheckState, part: Part) {
  const { server, changed, written } = part
  const check = (paths: ReadonlyArray<string>): Effect.Effect<void> =>
    forEachFile(state, server, paths, (session, path) => checkFile(part, session, path))
  const [, importers] = yield* Effect.all(
    [check(written), Effect.option(possibleImporters(server, state.workdir, changed))],
    { concurrency: "unbounded" },
  )
  if (Option.isNone(importers)) return
  const { paths, isComplete } = importers.value
  yield* check(paths)
  part.hasCheckedImporters = isComplete && paths.every((path) => part.answers.has(path))
})

/** A file may have several servers. */
const mergeAnswers = (parts: ReadonlyArray<Part>): ReadonlyMap<string, Rechecked> => {
  const merged = new Map<string, Rechecked>()
  for (const answer of parts.flatMap(({ answers }) => [...answers.values()])) {
    const other = merged.get(answer.path)
    merged.set(answer.path, {
      path: answer.path,
      problems: [...(other?.problems ?? []), ...answer.problems],
      fresh: new Set([...(other?.fresh ?? []), ...answer.fresh]),
      hasBaseline: answer.hasBaseline && (other?.hasBaseline ?? true),
    })
  }
  return merged
}

const warningsOf = ({ sessions, answers }: Part): ReadonlyArray<string> =>
  [...sessions].flatMap((session) => warningsFor(session, [...answers.keys()]))

const resultOf = (parts: ReadonlyArray<Part>, files: ChangedFiles): Recheck => {
  const answers = mergeAnswers(parts)
  const written = new Set(files.written)
  const pending = new Set(parts.flatMap((part) => part.written.filter((path) => !part.answers.has(path))))
  return {
    checked: files.written.flatMap((path) => answers.get(path) ?? []),
    pending: files.written.filter((path) => pending.has(path)),
    importers: [...answers.values()].filter(({ path }) => !written.has(path)),
    hasUncheckedImporters: parts.some((part) => !part.hasCheckedImporters),
    warnings: [...new Set(parts.flatMap(warningsOf))],
  }
}

const recheck = Effect.fnUntraced(function* (state: RecheckState, files: ChangedFiles, ms: number) {
  const parts = partsOf(state, files)
  const checkAll = Effect.forEach(parts, (part) => checkPart(state, part), { concurrency: "unbounded" })
  if (parts.length > 0) yield* withinMs(ms, checkAll)
  return resultOf(parts, files)
})

/** Runs before the change, and gives what to run after it. The two share one limit of time. */
export const beginRecheck = Effect.fnUntraced(function* (
  state: RecheckState,
  files: ChangedFiles,
): Effect.fn.Return<Effect.Effect<Recheck, never, Search>, never, Search> {
  const parts = partsOf(state, files).filter((part) => claimBaseline(state, part))
  if (parts.length === 0) return recheck(state, files, limits.recheckMs)
  const takeAll = Effect.forEach(parts, (part) => takeBaseline(state, part), { concurrency: "unbounded" })
  const [spent] = yield* Effect.timed(withinMs(limits.baselineMs, takeAll))
  return recheck(state, files, limits.recheckMs - Math.min(limits.baselineMs, Duration.toMillis(spent)))
})
