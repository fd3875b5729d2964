/** The search for one name, and the questions that it puts to a server about a single place. */
import * as Effect from "effect/Effect"
import { isWordAt, nameParts, sourceLines, wordIndexes } from "../../domain/symbols/name.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { SessionError, SourceUnreadable } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { Place, Reference, SymbolQuery } from "../../services/symbols.ts"
import { Findings } from "./findings.ts"
import { BOM_WIDTHS, type Locations, placesOf, positionOf } from "./places.ts"
import { awaitLoaded } from "./requests.ts"

export const REFERENCES = "textDocument/references"
export const DEFINITION = "textDocument/definition"
export const IMPLEMENTATION = "textDocument/implementation"

/** With `DEFINITION`, the symbols come without their references. */
export type Needed = typeof REFERENCES | typeof DEFINITION

type Located = Effect.Effect<ReadonlyArray<Reference>, SessionError>

export class Lookup {
  readonly request: LspRequest
  readonly name: string
  readonly qualifiers: ReadonlyArray<string>
  readonly line: number | undefined
  readonly needed: Needed
  readonly findings = new Findings()
  private readonly linesByFile = new Map<string, ReadonlyArray<string>>()

  constructor(request: LspRequest, { symbol, line }: Omit<SymbolQuery, "path">, needed: Needed) {
    const parts = nameParts(symbol)
    this.request = request
    this.name = parts.at(-1) ?? symbol
    this.qualifiers = parts.slice(0, -1)
    this.line = line
    this.needed = needed
  }

  /** Every place in the file where the name is written. */
  placesIn(path: string): Effect.Effect<ReadonlyArray<Reference>, SourceUnreadable> {
    return Effect.map(this.linesOf(path), (lines) =>
      lines.flatMap((text, index) =>
        wordIndexes(text, this.name).map((start) => ({ path, line: index + 1, column: start + 1, text })),
      ),
    )
  }

  referencesAt(session: Session, at: Place): Located {
    return this.locate(session, REFERENCES, at, { context: { includeDeclaration: true } })
  }

  implementationsAt(session: Session, at: Place): Located {
    return this.locate(session, IMPLEMENTATION, at)
  }

  /** Empty where the server gives the place no meaning. */
  definitionsAt(session: Session, at: Place): Located {
    if (!session.supports(DEFINITION)) return this.referencesAt(session, at)
    return Effect.catchTag(this.locate(session, DEFINITION, at), "RequestRefused", (error) =>
      session.traits.noSymbolRefusal?.test(error.reason) ? Effect.succeed([]) : error,
    )
  }

  /** Asks again if the answer came from an index that was behind, or from a server that has begun to load. */
  private locate(session: Session, method: string, at: Place, params?: object): Located {
    return Effect.gen(this, function* () {
      while (true) {
        const loaded = yield* awaitLoaded(this.request, session, this.findings.warnings)
        const places = placesOf(yield* session.ask<Locations>(method, at.path, { position: positionOf(at), ...params }))
        const wasBehind = yield* session.reindex(places.map(({ path }) => path))
        if (wasBehind || (loaded && session.isLoading)) continue
        const references = yield* Effect.forEach(places, (place) => this.withLine(place))
        return references.flat()
      }
    })
  }

  /** Adds the place's line. An index may still hold a file that is gone, and then there is no reference. */
  private withLine(place: Place): Located {
    return Effect.match(this.linesOf(place.path), {
      onFailure: (error) => (error.isNotFound ? [] : [{ ...place, text: "" }]),
      onSuccess: (lines) => {
        const text = lines[place.line - 1] ?? ""
        const bomWidths = place.line === 1 ? BOM_WIDTHS : []
        const shift = bomWidths.find((width) => isWordAt(text, this.name, place.column - 1 - width)) ?? 0
        return [{ ...place, column: place.column - shift, text }]
      },
    })
  }

  private linesOf(path: string): Effect.Effect<ReadonlyArray<string>, SourceUnreadable> {
    const known = this.linesByFile.get(path)
    if (known) return Effect.succeed(known)
    return Effect.tap(Effect.map(this.request.read(path), sourceLines), (lines) => this.linesByFile.set(path, lines))
  }
}
