/** Chooses the server for a question about a symbol, and waits while that server loads. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { isWithin } from "../../domain/path/within.ts"
import type { LspRequest, SessionWork } from "../../services/lsp.ts"
import { RequestRefused, type ServerError, type SessionError } from "../../services/lsp-errors.ts"
import type { OptionalMethod, Session } from "../../services/lsp-session.ts"
import type { Place, ResolvedSymbol } from "../../services/symbols.ts"
import { keyOf } from "./places.ts"

/** The share of a call's time spent waiting for a loading server. The rest is for a partial answer. */
const LOADING_SHARE = 0.75

export const unsupported = (server: string, method: string): RequestRefused =>
  new RequestRefused({ server, method, reason: "it does not have that capability" })

/** False, with a warning added, if the server is still loading when the call must go on. */
export const awaitLoaded = (
  { deadline }: LspRequest,
  session: Session,
  warnings: Set<string>,
): Effect.Effect<boolean, SessionError> =>
  Effect.gen(function* () {
    const reserve = deadline.seconds * 1000 * (1 - LOADING_SHARE)
    const timeLeft = Math.max(1, deadline.at - reserve - (yield* Clock.currentTimeMillis))
    if (Option.isSome(yield* Effect.timeoutOption(session.whenLoaded(), timeLeft))) return true
    warnings.add(`${session.server.name} is still loading the project. Call again.`)
    return false
  })

/** Does the work on the first of the file's servers that has the capability. */
export const withServerFor = <A>(
  request: LspRequest,
  path: string,
  method: OptionalMethod,
  work: SessionWork<A>,
): Effect.Effect<A, ServerError> =>
  Effect.gen(function* () {
    const roots = request.groupByRoot([path]).map(({ root }) => root)
    for (const root of roots) {
      const done = yield* request.use(root, (session) => Effect.when(work(session), () => session.supports(method)))
      if (Option.isSome(done)) return done.value
    }
    return yield* unsupported(roots.map(({ server }) => server.name).join(", "), method)
  })

/** The first of these places in each root, since a server knows only the uses in its own. */
export const onePerRoot = (request: LspRequest, places: ReadonlyArray<Place>): ReadonlyArray<Place> => {
  const files = [...new Set(places.map(({ path }) => path))]
  const firsts = new Set(request.groupByRoot(files).map(({ paths }) => paths[0]))
  return places.filter(({ path }) => firsts.delete(path))
}

/** Opens one of these files in each of their projects. A server may know only the projects of its open files. */
export const openProjects = (
  request: LspRequest,
  session: Session,
  paths: ReadonlyArray<string>,
): Effect.Effect<void> =>
  Effect.forEach(
    request.groupByRoot(paths, [{ ...session.server, root_markers: session.traits.projectMarkers }]),
    ({ paths: [first] }) => (first ? Effect.ignore(session.outline(first)) : Effect.void),
    { discard: true },
  )

/** A place in each root that uses the symbol. The first is its definition, if the workspace has that. */
export const placesToAsk = (request: LspRequest, symbol: ResolvedSymbol): ReadonlyArray<Place> => {
  const inWorkspace = symbol.references.filter(({ path }) => isWithin(request.workdir, path))
  const definition = inWorkspace.filter((reference) => keyOf(reference) === keyOf(symbol.definition))
  return onePerRoot(request, [...definition, symbol.anchor, ...inWorkspace])
}
