/** The symbols that a file declares. */
import * as Effect from "effect/Effect"
import { handles } from "../../domain/lsp/files.ts"
import type { Declared } from "../../domain/symbols/declaration.ts"
import { declaredIn } from "../../domain/symbols/outline.ts"
import { offsetsIn } from "../../domain/symbols/text-edits.ts"
import type { LspRequest } from "../../services/lsp.ts"
import { type LspError, type SessionError, SourceUnreadable } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import type { FileOutline, Place } from "../../services/symbols.ts"
import { positionOf } from "./places.ts"
import { withServerFor } from "./requests.ts"

const hasOutline = (session: Session, path: string): boolean =>
  session.supports("textDocument/documentSymbol") && handles(session.server, path)

/** Asks again if the file changed meanwhile, so that the offsets fit the text. A server with no outlines gives no symbols. */
export const outlineOf = (session: Session, path: string): Effect.Effect<FileOutline, SessionError> =>
  Effect.gen(function* () {
    while (true) {
      const text = yield* session.read(path)
      if (!hasOutline(session, path)) return { text, symbols: [] }
      yield* session.sync()
      const outline = yield* session.outline(path)
      if (text === (yield* session.read(path))) return { text, symbols: declaredIn(outline, text) }
    }
  })

/** Does the work with the outline of the request's file, on the server that gave it. */
export const withOutline = <A>(
  request: LspRequest,
  work: (session: Session, outline: FileOutline) => Effect.Effect<A, SessionError>,
): Effect.Effect<A, LspError> => {
  if (request.isFolder) return new SourceUnreadable({ path: request.path, reason: "it is a folder" })
  return withServerFor(request, request.path, "textDocument/documentSymbol", (session) =>
    Effect.flatMap(outlineOf(session, request.path), (found) => work(session, found)),
  )
}

/** The symbol whose name is written at this place. */
export const declaredAt = ({ text, symbols }: FileOutline, place: Place): Declared | undefined => {
  const offset = offsetsIn(text)(positionOf(place))
  return symbols.find(({ nameAt }) => nameAt === offset)
}

/** The qualified name of the symbol whose own name is at this place, or else of the deepest one around it. */
export const chainAt = (session: Session, place: Place): Effect.Effect<ReadonlyArray<string>, SessionError> =>
  Effect.gen(function* () {
    if (!hasOutline(session, place.path)) return []
    const text = yield* session.read(place.path)
    const symbols = declaredIn(yield* session.outline(place.path), text)
    const at = offsetsIn(text)(positionOf(place))
    const around = symbols.filter(({ start, end }) => start <= at && at <= end)
    const [deepest] = around.sort((a, b) => b.scope.length - a.scope.length)
    return (symbols.find(({ nameAt }) => nameAt === at) ?? deepest)?.scope ?? []
  }).pipe(Effect.catchTag("SourceUnreadable", () => Effect.succeed([])))
