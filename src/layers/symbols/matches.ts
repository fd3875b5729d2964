/** The search for declarations by name. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Lsp from "vscode-languageserver-protocol"
import { combine, isComplete, withWarnings } from "../../domain/coverage/coverage.ts"
import { extensionsOf } from "../../domain/lsp/files.ts"
import { isWithin } from "../../domain/path/within.ts"
import { endsWithParts, moduleChains, nameParts } from "../../domain/symbols/name.ts"
import { kindOf } from "../../domain/symbols/outline.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError, SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import { Search } from "../../services/search.ts"
import type { Match, Matches } from "../../services/symbols.ts"
import { coverageOf } from "./mentions.ts"
import { byPlace, keyOf, placesOf } from "./places.ts"
import { awaitLoaded, unsupported } from "./requests.ts"

const SEARCH = "workspace/symbol"

/** Opens one of the files in each project, for a server that searches only the projects that it has opened. */
const openProjects = (request: LspRequest, session: Session, paths: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.gen(function* () {
    const server = { ...session.server, root_markers: session.traits.projectMarkers }
    for (const project of request.groupByRoot(paths, [server])) {
      const [path] = project.paths
      if (path) yield* Effect.ignore(session.outline(path))
    }
  })

const matchesIn = (
  request: LspRequest,
  session: Session,
  paths: ReadonlyArray<string>,
  query: string,
): Effect.Effect<Matches, SessionError> =>
  Effect.gen(function* () {
    const { server, traits } = session
    if (!session.supports(SEARCH)) return yield* unsupported(server.name, SEARCH)
    const warnings = new Set<string>()
    yield* openProjects(request, session, paths)
    yield* session.reindex(paths)
    yield* awaitLoaded(request, session, warnings)
    const found = (yield* session.askProject<Array<Lsp.SymbolInformation>>(SEARCH, { query })) ?? []
    // The best matches come first, so a list that ends in a fuzzy one has all the close ones.
    const endsInCloseMatch = found.at(-1)?.name.toLowerCase().includes(query.toLowerCase())
    if (found.length === traits.maxMatches && endsInCloseMatch) {
      warnings.add(`${server.name} gives at most ${found.length} matches. Use a longer query.`)
    }
    const matches = found.flatMap((symbol) => {
      const container = traits.containerOf(symbol)
      const name = container ? `${container}.${symbol.name}` : symbol.name
      return placesOf(symbol.location).map((place): Match => ({ ...place, name, kind: kindOf(symbol.kind) }))
    })
    return { matches, coverage: withWarnings([...warnings, ...session.warnings()]) }
  })

/** What the servers of these files find for a name, within the request's path. */
const matchesAmong = (
  request: LspRequest,
  files: ReadonlyArray<string>,
  name: string,
): Effect.Effect<Matches, LspError> =>
  Effect.gen(function* () {
    const [failures, answers] = yield* Effect.partition(request.groupByRoot(files), ({ root, paths }) =>
      request.use(root, (session) => matchesIn(request, session, paths, name)),
    )
    if (failures[0] && answers.length === 0) return yield* failures[0]
    const unique = new Map(answers.flatMap(({ matches }) => matches).map((match) => [keyOf(match), match]))
    const failed = withWarnings(failures.map(({ message }) => message))
    return {
      matches: [...unique.values()].filter(({ path }) => isWithin(request.path, path)),
      coverage: combine([...answers.map(({ coverage }) => coverage), failed]),
    }
  })

/** Those of the files that declare the name. None if the servers cannot tell for certain. */
export const filesDeclaring = (
  request: LspRequest,
  files: ReadonlyArray<string>,
  name: string,
): Effect.Effect<Option.Option<ReadonlyArray<string>>> =>
  Effect.gen(function* () {
    const answer = yield* Effect.option(matchesAmong(request, files, name))
    if (Option.isNone(answer) || !isComplete(answer.value.coverage)) return Option.none()
    const exact = answer.value.matches.filter((match) => nameParts(match.name).at(-1) === name)
    const declaring = new Set(exact.map(({ path }) => path))
    return Option.some(files.filter((path) => declaring.has(path)))
  })

const FUZZY_MATCH = 3

/** Exact names first, then those that begin with the query, then those that hold it. */
const rankOf = (match: Match, name: string): number => {
  const own = nameParts(match.name).at(-1) ?? ""
  if (own === name) return 0
  const at = own.toLowerCase().indexOf(name.toLowerCase())
  if (at === -1) return FUZZY_MATCH
  return at === 0 ? 1 : 2
}

const isQualifiedBy = (match: Match, qualifiers: ReadonlyArray<string>): boolean => {
  const containers = nameParts(match.name).slice(0, -1)
  return moduleChains(match.path).some((module) => endsWithParts([...module, ...containers], qualifiers))
}

/** Fuzzy matches are given only if there are no others. */
export const findSymbols = Effect.fn("Symbols.findSymbols")(function* (
  request: LspRequest,
  query: string,
): Effect.fn.Return<Matches, LspError, Search> {
  const search = yield* Search
  const parts = nameParts(query)
  const name = parts.at(-1) ?? query
  const files = yield* search.files({
    path: request.path,
    extensions: request.servers.flatMap(extensionsOf),
  })
  const { matches, coverage } = yield* matchesAmong(request, files.found, name)
  const present = new Set(files.found)
  const ranked = matches
    .filter((match) => present.has(match.path) && isQualifiedBy(match, parts.slice(0, -1)))
    .map((match) => ({ match, rank: rankOf(match, name) }))
    .sort((a, b) => a.rank - b.rank || byPlace(a.match, b.match))
  const close = ranked.filter(({ rank }) => rank < FUZZY_MATCH)
  // With no exact match, the symbol may be declared in a file that no server handles.
  const lines = ranked[0]?.rank === 0 ? [] : (yield* search.occurrences(name, { path: request.path })).found
  const unhandled = lines.filter(({ path }) => !present.has(path))
  return {
    matches: (close.length > 0 ? close : ranked).map(({ match }) => match),
    coverage: combine([yield* coverageOf(request, unhandled), files.coverage, coverage]),
  }
})
