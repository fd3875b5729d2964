/** The search for one name, and the questions that it puts to a server about a single place. */
import * as Effect from "effect/Effect"
import { isWordAt, nameParts, sourceLines, wordIndexes } from "../../domain/symbols/name.ts"
import { containersOf } from "../../domain/symbols/outline.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { SessionError, SourceUnreadable } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { Place, Reference, SymbolQuery } from "../../services/symbols.ts"
import { hasOutline } from "./file-outline.ts"
import { type Findings, noFindings } from "./findings.ts"
import { BOM_WIDTHS, type Locations, placesOf, positionOf } from "./places.ts"
import { awaitLoaded } from "./requests.ts"

export const REFERENCES = "textDocument/references"
export const DEFINITION = "textDocument/definition"

/** With `DEFINITION`, the symbols come without their references. */
export type Needed = typeof REFERENCES | typeof DEFINITION

export interface Lookup {
  readonly request: LspRequest
  readonly name: string
  readonly qualifiers: ReadonlyArray<string>
  readonly line: number | undefined
  readonly needed: Needed
  readonly findings: Findings
  /** Reads each file once. */
  readonly linesOf: (path: string) => Effect.Effect<ReadonlyArray<string>, SourceUnreadable>
}

type Located = Effect.Effect<ReadonlyArray<Reference>, SessionError>

export const startLookup = (request: LspRequest, query: SymbolQuery, needed: Needed): Effect.Effect<Lookup> =>
  Effect.gen(function* () {
    const parts = nameParts(query.symbol)
    const linesOf = yield* Effect.cachedFunction((path: string) => Effect.map(request.read(path), sourceLines))
    return {
      request,
      name: parts.at(-1) ?? query.symbol,
      qualifiers: parts.slice(0, -1),
      line: query.line,
      needed,
      findings: noFindings(),
      linesOf,
    }
  })

/** Every place in the file where the name is written. */
export const placesIn = (
  { name, linesOf }: Lookup,
  path: string,
): Effect.Effect<ReadonlyArray<Reference>, SourceUnreadable> =>
  Effect.map(linesOf(path), (lines) =>
    lines.flatMap((text, index) =>
      wordIndexes(text, name).map((start) => ({ path, line: index + 1, column: start + 1, text })),
    ),
  )

/** Adds the place's line. An index may still hold a file that is gone, and then there is no reference. */
const withLine = ({ name, linesOf }: Lookup, place: Place): Effect.Effect<ReadonlyArray<Reference>> =>
  Effect.match(linesOf(place.path), {
    onFailure: (error) => (error.isNotFound ? [] : [{ ...place, text: "" }]),
    onSuccess: (lines) => {
      const text = lines[place.line - 1] ?? ""
      const bomWidths = place.line === 1 ? BOM_WIDTHS : []
      const shift = bomWidths.find((width) => isWordAt(text, name, place.column - 1 - width)) ?? 0
      return [{ ...place, column: place.column - shift, text }]
    },
  })

/** Asks again if the answer came from an index that was behind, or from a server that has begun to load. */
const locate = (lookup: Lookup, session: Session, method: Needed, at: Place, params?: object): Located =>
  Effect.gen(function* () {
    while (true) {
      const loaded = yield* awaitLoaded(lookup.request, session, lookup.findings.warnings)
      const answer = yield* session.ask<Locations>(method, at.path, { position: positionOf(at), ...params })
      const places = placesOf(answer)
      const wasBehind = yield* session.reindex(places.map(({ path }) => path))
      if (wasBehind || (loaded && session.isLoading)) continue
      const references = yield* Effect.forEach(places, (place) => withLine(lookup, place))
      return references.flat()
    }
  })

export const referencesAt = (lookup: Lookup, session: Session, at: Place): Located =>
  locate(lookup, session, REFERENCES, at, { context: { includeDeclaration: true } })

/** Empty where the server gives the place no meaning. */
export const definitionsAt = (lookup: Lookup, session: Session, at: Place): Located => {
  if (!session.supports(DEFINITION)) return referencesAt(lookup, session, at)
  return Effect.catchTag(locate(lookup, session, DEFINITION, at), "RequestRefused", (error) =>
    session.traits.meansNoSymbol(error) ? Effect.succeed([]) : error,
  )
}

/** Whether the definition is only an import of something that the server could not find. */
export const isBrokenImport = (
  session: Session,
  at: Place,
  definition: Place,
): Effect.Effect<boolean, SessionError> => {
  if (!session.traits.definesBrokenImports || definition.path !== at.path) return Effect.succeed(false)
  const hover = session.ask("textDocument/hover", at.path, { position: positionOf(definition) })
  return Effect.map(hover, (answer) => answer === null)
}

/** The names of what contains the definition, from the outside in. */
export const containersAt = (
  { name }: Lookup,
  session: Session,
  definition: Place,
): Effect.Effect<ReadonlyArray<string>, SessionError> => {
  if (!hasOutline(session, definition.path)) return Effect.succeed([])
  return session.outline(definition.path).pipe(
    Effect.map((outline) => containersOf(outline, positionOf(definition), name)),
    Effect.catchTag("SourceUnreadable", () => Effect.succeed([])),
  )
}
