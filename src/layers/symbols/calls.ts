/** A function's callers and callees. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { kindOf } from "../../domain/symbols/outline.ts"
import type { LspRequest } from "../../services/lsp.ts"
import { type LspError, METHOD_NOT_FOUND, type SessionError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { Search } from "../../services/search.ts"
import type { Calls, Direction, Place, Resolution, ResolvedSymbol, SymbolQuery } from "../../services/symbols.ts"
import { DEFINITION, REFERENCES } from "./lookup.ts"
import { byPlace, keyOf, placesOf, positionOf } from "./places.ts"
import { placesToAsk, unsupported, withServerFor } from "./requests.ts"
import { resolve } from "./resolve.ts"

const PREPARE = "textDocument/prepareCallHierarchy"

type ServerCall = Lsp.CallHierarchyIncomingCall | Lsp.CallHierarchyOutgoingCall

/** One entry for each place of the call. Those places lie in the caller. */
const callsOf = (item: Lsp.CallHierarchyItem, call: ServerCall): NonNullable<Calls["calls"]> => {
  const caller = "from" in call ? call.from : item
  const { name, kind, uri, selectionRange } = "from" in call ? call.from : call.to
  const [declaration] = placesOf({ uri, range: selectionRange })
  if (!declaration) return []
  const other = { ...declaration, name, kind: kindOf(kind) }
  const places = placesOf(call.fromRanges.map((range) => ({ uri: caller.uri, range })))
  return (places.length > 0 ? places : [declaration]).map((at) => ({ other, at }))
}

const callsAt = (session: Session, at: Place, direction: Direction): Effect.Effect<Calls["calls"], SessionError> =>
  Effect.gen(function* () {
    const items = yield* session.ask<Array<Lsp.CallHierarchyItem>>(PREPARE, at.path, { position: positionOf(at) })
    const item = items?.[0]
    if (!item) return undefined
    const calls = yield* session.askProject<Array<ServerCall>>(`callHierarchy/${direction}Calls`, { item })
    return (calls ?? []).flatMap((call) => callsOf(item, call))
  }).pipe(
    Effect.catchTag("RequestRefused", (error) => {
      if (session.traits.noSymbolRefusal?.test(error.reason)) return Effect.succeed(undefined)
      return error.code === METHOD_NOT_FOUND ? unsupported(error.server, error.method) : error
    }),
  )

const callsOfSymbol = Effect.fnUntraced(function* (request: LspRequest, symbol: ResolvedSymbol, direction: Direction) {
  // Callers may be in any root that uses the symbol.
  const places = placesToAsk(request, symbol).slice(0, direction === "incoming" ? undefined : 1)
  const answers = yield* Effect.forEach(places, (at) =>
    withServerFor(request, at.path, PREPARE, (session) => callsAt(session, at, direction)),
  )
  const all = answers.flatMap((list) => list ?? [])
  const unique = new Map(all.map((call) => [keyOf(call.at) + keyOf(call.other), call]))
  const sorted = [...unique.values()].sort((a, b) => byPlace(a.at, b.at))
  return { name: symbol.name, definition: symbol.definition, calls: answers.some(Boolean) ? sorted : undefined }
})

export const calls = Effect.fn("Symbols.calls")(function* (
  request: LspRequest,
  query: SymbolQuery,
  direction: Direction,
): Effect.fn.Return<Resolution<Calls>, LspError, Search> {
  const found = yield* resolve(request, query, direction === "outgoing" ? DEFINITION : REFERENCES)
  const symbols = yield* Effect.forEach(found.symbols, (symbol) => callsOfSymbol(request, symbol, direction))
  return { ...found, symbols }
})
