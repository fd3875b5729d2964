/** A symbol's source, type and documentation, and its callers and callees. */
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { isWithin } from "../../domain/path/within.ts"
import { lineAt, nameParts, sourceLines } from "../../domain/symbols/name.ts"
import { offsetsIn } from "../../domain/symbols/text-edits.ts"
import type { LspError, Place } from "../../services/lsp.ts"
import type { Search } from "../../services/search.ts"
import type { Calls, Described, Direction, Resolution, ResolvedSymbol, SymbolQuery } from "../../services/symbols.ts"
import { handles } from "../lsp/catalog.ts"
import { METHOD_NOT_FOUND } from "../lsp/connection.ts"
import { kindOf } from "../lsp/outline.ts"
import type { Session, SessionError } from "../lsp/session.ts"
import type { Job } from "../lsp/sites.ts"
import {
  byPlace,
  can,
  incapable,
  keyOf,
  type Locations,
  meansNoSymbol,
  onePerRoot,
  placesOf,
  positionOf,
  withCapable,
} from "./asking.ts"
import { declarationsOf } from "./declarations.ts"
import { outlineOf } from "./file-outline.ts"
import { DEFINITION } from "./lookup.ts"
import { resolve } from "./resolve.ts"

const PREPARE = "textDocument/prepareCallHierarchy"

/** The lines of the declaration at a place, or only the place's line if the outline has none there. */
const sourceAt = (
  session: Session,
  place: Place,
  name: string,
): Effect.Effect<Described["sources"][number], SessionError> =>
  Effect.gen(function* () {
    const hasOutline = can(session, "textDocument/documentSymbol") && handles(session.server, place.path)
    const outline = hasOutline
      ? yield* outlineOf(session, place.path)
      : { text: yield* session.read(place.path), symbols: [] }
    const { text } = outline
    const at = offsetsIn(text)(positionOf(place))
    const own = outline.symbols.find(({ nameAt }) => nameAt === at)?.chain.at(-1) ?? nameParts(name).at(-1)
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
    const from = session.adapter.redeclares && handles(session.server, definition.path) ? definition : anchor
    const others = placesOf(yield* session.ask<Locations>(DEFINITION, from.path, { position: positionOf(from) }))
    const found = yield* Effect.forEach([definition, ...others], (place) => sourceAt(session, place, name))
    const sources = found.filter(
      ({ place, first }, i) =>
        found.findIndex((other) => other.place.path === place.path && other.first === first) === i,
    )
    const hover = can(session, "textDocument/hover")
      ? yield* session.ask<Lsp.Hover>("textDocument/hover", anchor.path, { position: positionOf(anchor) })
      : null
    const size = ({ lines }: Described["sources"][number]): number => lines.join().length
    return { name, sources: sources.sort((a, b) => size(b) - size(a)), hover: hoverText(hover) }
  })

export const define = Effect.fn("LspPool.define")(function* (
  job: Job,
  query: SymbolQuery,
): Effect.fn.Return<Resolution<Described>, LspError, Search | FileSystem> {
  const found = yield* resolve(job, query, DEFINITION)
  const symbols = yield* Effect.forEach(found.symbols, (symbol) =>
    withCapable(job, symbol.anchor.path, DEFINITION, (session) => describe(session, symbol)),
  )
  return { ...found, symbols }
})

const callsAt = (session: Session, at: Place, direction: Direction): Effect.Effect<Calls["calls"], SessionError> =>
  Effect.gen(function* () {
    const [item] =
      (yield* session.ask<Array<Lsp.CallHierarchyItem>>(PREPARE, at.path, { position: positionOf(at) })) ?? []
    if (!item) return undefined
    const method = `callHierarchy/${direction}Calls`
    const calls = yield* session.connection
      .request<Array<Lsp.CallHierarchyIncomingCall | Lsp.CallHierarchyOutgoingCall> | null>(method, { item })
      .pipe(
        Effect.mapError((error) =>
          error._tag === "RequestRefused" && error.code === METHOD_NOT_FOUND ? incapable(error.server, method) : error,
        ),
      )
    return (calls ?? []).flatMap((call) => {
      const [{ name, kind, uri, selectionRange }, caller] = "from" in call ? [call.from, call.from] : [call.to, item]
      const places = placesOf(call.fromRanges.map((range) => ({ uri: caller.uri, range })))
      return placesOf({ uri, range: selectionRange }).flatMap((place) =>
        (places.length > 0 ? places : [place]).map((at) => ({ other: { ...place, name, kind: kindOf(kind) }, at })),
      )
    })
  }).pipe(
    Effect.catchIf(
      (error) => meansNoSymbol(session, error),
      () => Effect.succeed(undefined),
    ),
  )

export const calls = Effect.fn("LspPool.calls")(function* (
  job: Job,
  query: SymbolQuery,
  direction: Direction,
): Effect.fn.Return<Resolution<Calls>, LspError, Search | FileSystem> {
  const found = yield* resolve(job, query, direction === "outgoing" ? DEFINITION : undefined)
  const symbols = yield* Effect.forEach(found.symbols, ({ name, definition, anchor, references }) =>
    Effect.gen(function* () {
      const own = references.filter(
        (reference) => keyOf(reference) === keyOf(definition) && isWithin(job.workdir, reference.path),
      )
      const places = [...own, anchor, ...references.filter(({ path }) => isWithin(job.workdir, path))]
      const answers = yield* Effect.forEach(
        direction === "incoming" ? onePerRoot(job, places) : places.slice(0, 1),
        (at) => withCapable(job, at.path, PREPARE, (session) => callsAt(session, at, direction)),
      )
      const unique = new Map(
        answers.flatMap((list) => list ?? []).map((call) => [keyOf(call.at) + keyOf(call.other), call]),
      )
      const sorted = [...unique.values()].sort((a, b) => byPlace(a.at, b.at))
      return { name, definition, calls: answers.some(Boolean) ? sorted : undefined }
    }),
  )
  return { ...found, symbols }
})
