/** The search for declarations by name. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { combine, isComplete, withWarnings } from "../../domain/coverage/coverage.ts"
import { extensionsOf } from "../../domain/lsp/files.ts"
import { isWithin } from "../../domain/path/within.ts"
import { isQualifiedBy, nameParts, sourceLines } from "../../domain/symbols/name.ts"
import { kindOf } from "../../domain/symbols/outline.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError, SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import { type Covered, Search } from "../../services/search.ts"
import type { Match } from "../../services/symbols.ts"
import { coverageOf } from "./mentions.ts"
import { byPlace, keyOf, placesOf } from "./places.ts"
import { awaitLoaded, openProjects, unsupported } from "./requests.ts"

const SEARCH = "workspace/symbol"

const matchesIn = (
  request: LspRequest,
  session: Session,
  paths: ReadonlyArray<string>,
  query: string,
): Effect.Effect<Covered<Match>, SessionError> =>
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
    const linesOf = yield* Effect.cachedFunction((path: string) =>
      Effect.orElseSucceed(Effect.map(session.read(path), sourceLines), () => []),
    )
    const matches: Array<Match> = []
    for (const symbol of found) {
      const container = traits.namesContainers && symbol.containerName
      const name = container ? `${container}.${symbol.name}` : symbol.name
      for (const place of placesOf(symbol.location)) {
        const kind = (yield* traits.correctKind(symbol, linesOf(place.path))) ?? kindOf(symbol.kind)
        matches.push({ ...place, name, kind })
      }
    }
    return { found: matches, coverage: withWarnings([...warnings, ...session.warnings()]) }
  })

/** What the servers of these files find for a name, within the request's path. */
const matchesAmong = (
  request: LspRequest,
  files: ReadonlyArray<string>,
  name: string,
): Effect.Effect<Covered<Match>, LspError> =>
  Effect.gen(function* () {
    const [failures, answers] = yield* Effect.partition(request.groupByRoot(files), ({ root, paths }) =>
      request.use(root, (session) => matchesIn(request, session, paths, name)),
    )
    if (failures[0] && answers.length === 0) return yield* failures[0]
    const unique = new Map(answers.flatMap(({ found }) => found).map((match) => [keyOf(match), match]))
    const failed = withWarnings(failures.map(({ message }) => message))
    return {
      found: [...unique.values()].filter(({ path }) => isWithin(request.path, path)),
      coverage: combine([...answers.map(({ coverage }) => coverage), failed]),
    }
  })

/** Those of the files that declare the name. Undefined if the servers cannot tell for certain. */
export const filesDeclaring = Effect.fnUntraced(function* (
  request: LspRequest,
  files: ReadonlyArray<string>,
  name: string,
) {
  const answer = yield* Effect.orElseSucceed(matchesAmong(request, files, name), () => undefined)
  if (!answer || !isComplete(answer.coverage)) return undefined
  const declaring = new Set(answer.found.filter((match) => rankOf(match, name) === 0).map(({ path }) => path))
  return files.filter((path) => declaring.has(path))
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

/** Fuzzy matches are given only if there are no others. */
export const findSymbols = Effect.fn("Symbols.findSymbols")(function* (
  request: LspRequest,
  query: string,
): Effect.fn.Return<Covered<Match>, LspError, Search> {
  const search = yield* Search
  const parts = nameParts(query)
  const name = parts.at(-1) ?? query
  const files = yield* search.files({
    path: request.path,
    extensions: request.servers.flatMap(extensionsOf),
  })
  const { found, coverage } = yield* matchesAmong(request, files.found, name)
  const present = new Set(files.found)
  const ranked = found
    .filter((match) => present.has(match.path))
    .filter((match) => isQualifiedBy(match.path, nameParts(match.name).slice(0, -1), parts.slice(0, -1)))
    .map((match) => ({ match, rank: rankOf(match, name) }))
    .sort((a, b) => a.rank - b.rank || byPlace(a.match, b.match))
  const close = ranked.filter(({ rank }) => rank < FUZZY_MATCH)
  // With no exact match, the symbol may be declared in a file that no server handles.
  const lines = ranked[0]?.rank === 0 ? [] : (yield* search.occurrences(name, { path: request.path })).found
  const unhandled = lines.filter(({ path }) => !present.has(path))
  return {
    found: (close.length > 0 ? close : ranked).map(({ match }) => match),
    coverage: combine([yield* coverageOf(request, unhandled), files.coverage, coverage]),
  }
})
