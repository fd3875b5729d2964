/** A symbol's source, type and documentation. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { handles } from "../../domain/lsp/files.ts"
import { lineAt, nameParts, sourceLines } from "../../domain/symbols/name.ts"
import { offsetsIn } from "../../domain/symbols/text-edits.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError, SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { Search } from "../../services/search.ts"
import type { Described, Place, Resolution, ResolvedSymbol, SymbolQuery } from "../../services/symbols.ts"
import { declarationsOf } from "./declarations.ts"
import { declaredAt, outlineOf } from "./file-outline.ts"
import { DEFINITION } from "./lookup.ts"
import { type Locations, placesOf, positionOf } from "./places.ts"
import { withServerFor } from "./requests.ts"
import { resolve } from "./resolve.ts"

/** The lines of the declaration at a place, or only the place's line if the outline has none there. */
const sourceAt = (
  session: Session,
  place: Place,
  name: string,
): Effect.Effect<Described["sources"][number], SessionError> =>
  Effect.gen(function* () {
    const outline = yield* outlineOf(session, place.path)
    const { text } = outline
    const at = offsetsIn(text)(positionOf(place))
    const own = declaredAt(outline, place)?.chain.at(-1) ?? nameParts(name).at(-1)
    const named = outline.symbols.filter(({ chain }) => chain.at(-1) === own)
    const { found } = yield* declarationsOf(session, place.path, outline, named, "show")
    const extent = found.findLast(({ extent }) => extent.start <= at && at < extent.end)?.extent
    const first = lineAt(text, extent?.start ?? at)
    return { place, first, lines: sourceLines(text).slice(first - 1, lineAt(text, extent?.end ?? at)) }
  }).pipe(Effect.catchTag("SourceUnreadable", () => Effect.succeed({ place, first: place.line, lines: [] })))

const hoverText = (hover: Lsp.Hover | null): string =>
  [hover?.contents ?? []]
    .flat()
    .map((part) => (typeof part === "string" ? part : part.value))
    .join("\n")
    .trim()

const describe = (
  session: Session,
  { name, anchor, definition }: ResolvedSymbol,
): Effect.Effect<Described, SessionError> =>
  Effect.gen(function* () {
    // Such a server leads from a definition to its prototype and back.
    const from = session.traits.redeclares && handles(session.server, definition.path) ? definition : anchor
    const others = placesOf(yield* session.ask<Locations>(DEFINITION, from.path, { position: positionOf(from) }))
    const found = yield* Effect.forEach([definition, ...others], (place) => sourceAt(session, place, name))
    const sources = Arr.dedupeWith(found, (a, b) => a.place.path === b.place.path && a.first === b.first)
    const hover = session.supports("textDocument/hover")
      ? yield* session.ask<Lsp.Hover>("textDocument/hover", anchor.path, { position: positionOf(anchor) })
      : null
    const size = ({ lines }: Described["sources"][number]): number => lines.join().length
    return { name, sources: sources.sort((a, b) => size(b) - size(a)), hover: hoverText(hover) }
  })

export const define = Effect.fn("Symbols.define")(function* (
  request: LspRequest,
  query: SymbolQuery,
): Effect.fn.Return<Resolution<Described>, LspError, Search> {
  const found = yield* resolve(request, query, DEFINITION)
  const symbols = yield* Effect.forEach(found.symbols, (symbol) =>
    withServerFor(request, symbol.anchor.path, DEFINITION, (session) => describe(session, symbol)),
  )
  return { ...found, symbols }
})
