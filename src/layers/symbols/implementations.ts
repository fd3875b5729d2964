/** What implements an interface, a trait or a method. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { combine, withWarnings } from "../../domain/coverage/coverage.ts"
import { nameParts } from "../../domain/symbols/name.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError, SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { Search } from "../../services/search.ts"
import type { Reference, Resolution, ResolvedSymbol, SymbolQuery } from "../../services/symbols.ts"
import { chainAt, declaredAt, outlineOf } from "./file-outline.ts"
import { IMPLEMENTATION, Lookup, REFERENCES } from "./lookup.ts"
import { coverageOf } from "./mentions.ts"
import { byPlace, isInProject, keyOf } from "./places.ts"
import { placesToAsk, withServerFor } from "./requests.ts"
import { resolve } from "./resolve.ts"

/** Most other places of the name are uses, so their lines are worth less room than in a list of references. */
const LISTED_LINES = 10

/** The lines that declare one method in several types look alike. */
const withOwner = (session: Session, name: string, place: Reference): Effect.Effect<Reference, SessionError> =>
  Effect.map(chainAt(session, place), (chain) => ({
    ...place,
    owner: chain.at(-1) === name ? chain.at(-2) : undefined,
  }))

/** A server may give one list of references for a method and all its relatives. A bare name means each of them. */
const withRelatives = (
  request: LspRequest,
  symbol: ResolvedSymbol,
): Effect.Effect<ReadonlyArray<ResolvedSymbol>, LspError> =>
  Effect.gen(function* () {
    if (nameParts(symbol.name).length === 1) return [symbol]
    const declarations: Array<ResolvedSymbol> = []
    for (const [path, places] of Object.entries(Arr.groupBy(symbol.references, ({ path }) => path))) {
      const outline = yield* withServerFor(request, path, IMPLEMENTATION, (session) =>
        session.traits.followsImplementations ? Effect.succeed(undefined) : outlineOf(session, path),
      )
      if (!outline) return [symbol]
      for (const place of places) {
        const name = declaredAt(outline, place)?.chain.join(".")
        if (name) declarations.push({ ...symbol, name, definition: place, anchor: place })
      }
    }
    return declarations.length > 0 ? declarations : [symbol]
  })

/** The search for references comes first: it makes the servers load every project that uses the symbol. */
export const implementations = Effect.fn("Symbols.implementations")(function* (
  request: LspRequest,
  query: SymbolQuery,
): Effect.fn.Return<Resolution, LspError, Search> {
  const found = yield* resolve(request, query)
  const lookup = new Lookup(request, query, REFERENCES)
  const isBare = lookup.qualifiers.length === 0 && query.line === undefined
  const named = isBare
    ? yield* Effect.forEach(found.symbols, (symbol) => withRelatives(request, symbol))
    : [found.symbols]
  const unique = new Map(named.flat().map((symbol) => [keyOf(symbol.definition), symbol]))
  const symbols = yield* Effect.forEach(unique.values(), (symbol) =>
    Effect.gen(function* () {
      const answers = yield* Effect.forEach(placesToAsk(request, symbol), (at) =>
        withServerFor(request, at.path, IMPLEMENTATION, (session) =>
          Effect.flatMap(lookup.implementationsAt(session, at), (places) =>
            Effect.forEach(places, (place) => withOwner(session, lookup.name, place)),
          ),
        ),
      )
      const places = new Map(answers.flat().map((place) => [keyOf(place), place]))
      places.delete(keyOf(symbol.definition))
      const [inLibraries, own] = Arr.partition(places.values(), ({ path }) => isInProject(request, path))
      if (inLibraries.length > 0)
        lookup.findings.warnings.add(`${inLibraries.length} more in libraries are not listed.`)
      return { ...symbol, references: own.sort(byPlace) }
    }),
  )
  const unsearched = { ...found.coverage, gaps: found.coverage.gaps.filter(({ cause }) => cause !== "holds the name") }
  // A bare name also means each method that implements it, and those are listed already.
  const listed = new Set(symbols.flatMap(({ references }) => references.map(keyOf)))
  return {
    ...found,
    symbols: symbols.filter(({ definition, references }) => references.length > 0 || !listed.has(keyOf(definition))),
    coverage: combine([
      yield* coverageOf(request, found.unexplained, { listedLines: LISTED_LINES }),
      unsearched,
      withWarnings(lookup.findings.warnings),
    ]),
  }
})
