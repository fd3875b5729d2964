/** The search for declarations by name. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Lsp from "vscode-languageserver-protocol"
import { combine, isComplete, withWarnings } from "../../domain/coverage/coverage.ts"
import { isWithin } from "../../domain/path/within.ts"
import { endsWithParts, moduleChains, nameParts } from "../../domain/symbols/name.ts"
import type { LspError } from "../../services/lsp.ts"
import { Search } from "../../services/search.ts"
import type { Match, Matches } from "../../services/symbols.ts"
import { extensionsOf } from "../lsp/catalog.ts"
import { kindOf } from "../lsp/outline.ts"
import type { Session, SessionError } from "../lsp/session.ts"
import { bySite, type Job } from "../lsp/sites.ts"
import { awaitLoaded, byPlace, can, incapable, keyOf, placesOf } from "./asking.ts"
import { coverageOf } from "./mentions.ts"

const SEARCH = "workspace/symbol"

/** Opens one of the files in each project, for a server that searches only the projects that it has opened. */
const openProjects = (job: Job, session: Session, paths: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.gen(function* () {
    const server = { ...session.server, root_markers: session.adapter.projectMarkers }
    for (const project of bySite({ ...job, servers: [server] }, paths)) {
      const [path] = project.paths
      if (path) yield* Effect.ignore(session.ask("textDocument/documentSymbol", path))
    }
  })

const matchesIn = (
  job: Job,
  session: Session,
  paths: ReadonlyArray<string>,
  query: string,
): Effect.Effect<Matches, SessionError> =>
  Effect.gen(function* () {
    const { server, adapter, connection } = session
    if (!can(session, SEARCH)) return yield* incapable(server.name, SEARCH)
    const warnings = new Set<string>()
    yield* openProjects(job, session, paths)
    yield* session.reindex(paths)
    yield* awaitLoaded(job, session, warnings)
    const found = (yield* connection.request<Array<Lsp.SymbolInformation> | null>(SEARCH, { query })) ?? []
    // The best matches come first, so a list that ends in a loose one has all the close ones.
    const endsInCloseMatch = found.at(-1)?.name.toLowerCase().includes(query.toLowerCase())
    if (found.length === adapter.maxMatches && endsInCloseMatch) {
      warnings.add(`${server.name} gives at most ${found.length} matches. Use a longer query.`)
    }
    const matches = found.flatMap((symbol) => {
      const container = adapter.containerOf(symbol)
      const name = container ? `${container}.${symbol.name}` : symbol.name
      return placesOf(symbol.location).map((place): Match => ({ ...place, name, kind: kindOf(symbol.kind) }))
    })
    return { matches, coverage: withWarnings([...warnings, ...session.warnings()]) }
  })

/** What the servers of these files find for a name, within the job's path. */
const matchesAmong = (job: Job, files: ReadonlyArray<string>, name: string): Effect.Effect<Matches, LspError> =>
  Effect.gen(function* () {
    const [failures, answers] = yield* Effect.partition(bySite(job, files), ({ site, paths }) =>
      job.pool.use(site, job.deadline, (session) => matchesIn(job, session, paths, name)),
    )
    if (failures[0] && answers.length === 0) return yield* failures[0]
    const unique = new Map(answers.flatMap(({ matches }) => matches).map((match) => [keyOf(match), match]))
    const failed = withWarnings(failures.map(({ message }) => message))
    return {
      matches: [...unique.values()].filter(({ path }) => isWithin(job.path, path)),
      coverage: combine([...answers.map(({ coverage }) => coverage), failed]),
    }
  })

/** Those of the files that declare the name. None if the servers cannot tell for certain. */
export const filesDeclaring = (
  job: Job,
  files: ReadonlyArray<string>,
  name: string,
): Effect.Effect<Option.Option<ReadonlyArray<string>>> =>
  Effect.gen(function* () {
    const answer = yield* Effect.option(matchesAmong(job, files, name))
    if (Option.isNone(answer) || !isComplete(answer.value.coverage)) return Option.none()
    const exact = answer.value.matches.filter((match) => nameParts(match.name).at(-1) === name)
    const declaring = new Set(exact.map(({ path }) => path))
    return Option.some(files.filter((path) => declaring.has(path)))
  })

const LOOSE_MATCH = 3

/** Exact names first, then those that begin with the query, then those that hold it. */
const rankOf = (match: Match, name: string): number => {
  const own = nameParts(match.name).at(-1) ?? ""
  if (own === name) return 0
  const at = own.toLowerCase().indexOf(name.toLowerCase())
  if (at === -1) return LOOSE_MATCH
  return at === 0 ? 1 : 2
}

const isQualifiedBy = (match: Match, qualifiers: ReadonlyArray<string>): boolean => {
  const containers = nameParts(match.name).slice(0, -1)
  return moduleChains(match.path).some((module) => endsWithParts([...module, ...containers], qualifiers))
}

/** Loose matches are given only if there are no others. */
export const findSymbols = Effect.fn("LspPool.findSymbols")(function* (
  job: Job,
  query: string,
): Effect.fn.Return<Matches, LspError, Search> {
  const search = yield* Search
  const parts = nameParts(query)
  const name = parts.at(-1) ?? query
  const files = yield* search.filesWithCoverage({ path: job.path, extensions: job.servers.flatMap(extensionsOf) })
  const { matches, coverage } = yield* matchesAmong(job, files.found, name)
  const present = new Set(files.found)
  const ranked = matches
    .filter((match) => present.has(match.path) && isQualifiedBy(match, parts.slice(0, -1)))
    .map((match) => ({ match, rank: rankOf(match, name) }))
    .sort((a, b) => a.rank - b.rank || byPlace(a.match, b.match))
  const close = ranked.filter(({ rank }) => rank < LOOSE_MATCH)
  // With no exact match, the symbol may be declared in a file that no server handles.
  const lines = ranked[0]?.rank === 0 ? [] : yield* search.occurrences(name, { path: job.path })
  const unhandled = lines.filter(({ path }) => !present.has(path))
  return {
    matches: (close.length > 0 ? close : ranked).map(({ match }) => match),
    coverage: combine([yield* coverageOf(job, unhandled), files.coverage, coverage]),
  }
})
