/** The search for one name, and the questions that it puts to a server about a single place. */
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { nameParts, sourceLines, standsAt, wordIndexes } from "../../domain/symbols/name.ts"
import type { Place, SourceUnreadable } from "../../services/lsp.ts"
import type { Reference, SymbolQuery } from "../../services/symbols.ts"
import { handles } from "../lsp/catalog.ts"
import { containersOf, type Outline } from "../lsp/outline.ts"
import type { Session, SessionError } from "../lsp/session.ts"
import type { Job } from "../lsp/sites.ts"
import { MARK_WIDTHS, readSource } from "../lsp/source.ts"
import { awaitLoaded, can, type Locations, meansNoSymbol, placesOf, positionOf } from "./asking.ts"
import { type Findings, noFindings } from "./findings.ts"

export const REFERENCES = "textDocument/references"
export const DEFINITION = "textDocument/definition"

/** With `DEFINITION`, the symbols come without their references. */
export type Needed = typeof REFERENCES | typeof DEFINITION

export interface Lookup {
  readonly job: Job
  readonly name: string
  readonly qualifiers: ReadonlyArray<string>
  readonly line: number | undefined
  readonly needed: Needed
  readonly findings: Findings
  /** Reads each file once. */
  readonly linesOf: (path: string) => Effect.Effect<ReadonlyArray<string>, SourceUnreadable>
  readonly exists: (path: string) => Effect.Effect<boolean>
}

type Located = Effect.Effect<ReadonlyArray<Reference>, SessionError>

export const startLookup = (job: Job, query: SymbolQuery, needed: Needed): Effect.Effect<Lookup, never, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const parts = nameParts(query.symbol)
    const linesOf = yield* Effect.cachedFunction((path: string) =>
      readSource(path).pipe(Effect.map(sourceLines), Effect.provideService(FileSystem, fs)),
    )
    return {
      job,
      name: parts.at(-1) ?? query.symbol,
      qualifiers: parts.slice(0, -1),
      line: query.line,
      needed,
      findings: noFindings(),
      linesOf,
      exists: (path) => Effect.orElseSucceed(fs.exists(path), () => true),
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
const withLine = ({ name, linesOf, exists }: Lookup, place: Place): Effect.Effect<Option.Option<Reference>> =>
  Effect.gen(function* () {
    const lines = yield* Effect.option(linesOf(place.path))
    if (Option.isNone(lines) && !(yield* exists(place.path))) return Option.none()
    const text = Option.getOrUndefined(lines)?.[place.line - 1] ?? ""
    const markWidths = place.line === 1 ? MARK_WIDTHS : []
    const shift = markWidths.find((width) => standsAt(text, name, place.column - 1 - width)) ?? 0
    return Option.some({ ...place, column: place.column - shift, text })
  })

/** Asks again if the answer came from an index that was behind, or from a server that has begun to load. */
const locate = (lookup: Lookup, session: Session, method: Needed, at: Place, params?: object): Located =>
  Effect.gen(function* () {
    while (true) {
      const loaded = yield* awaitLoaded(lookup.job, session, lookup.findings.warnings)
      const answer = yield* session.ask<Locations>(method, at.path, { position: positionOf(at), ...params })
      const places = placesOf(answer)
      const wasBehind = yield* session.reindex(places.map(({ path }) => path))
      if (wasBehind || (loaded && session.client.busy)) continue
      const references = yield* Effect.forEach(places, (place) => withLine(lookup, place))
      return references.flatMap(Option.toArray)
    }
  })

export const referencesAt = (lookup: Lookup, session: Session, at: Place): Located =>
  locate(lookup, session, REFERENCES, at, { context: { includeDeclaration: true } })

/** Empty where the server gives the place no meaning. */
export const definitionsAt = (lookup: Lookup, session: Session, at: Place): Located => {
  if (!can(session, DEFINITION)) return referencesAt(lookup, session, at)
  return Effect.catchIf(
    locate(lookup, session, DEFINITION, at),
    (error) => meansNoSymbol(session, error),
    () => Effect.succeed([]),
  )
}

/** Whether the definition is only an import of something that the server could not find. */
export const isBrokenImport = (
  session: Session,
  at: Place,
  definition: Place,
): Effect.Effect<boolean, SessionError> => {
  if (!session.adapter.definesBrokenImports || definition.path !== at.path) return Effect.succeed(false)
  const hover = session.ask("textDocument/hover", at.path, { position: positionOf(definition) })
  return Effect.map(hover, (answer) => answer === null)
}

/** The names of what contains the definition, from the outside in. */
export const containersAt = (
  { name }: Lookup,
  session: Session,
  definition: Place,
): Effect.Effect<ReadonlyArray<string>, SessionError> => {
  const method = "textDocument/documentSymbol"
  if (!can(session, method) || !handles(session.server, definition.path)) return Effect.succeed([])
  return session.ask<Outline>(method, definition.path).pipe(
    Effect.map((outline) => containersOf(outline ?? [], positionOf(definition), name)),
    Effect.catchTag("SourceUnreadable", () => Effect.succeed([])),
  )
}
