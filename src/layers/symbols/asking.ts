/** What the questions about symbols share: places, capabilities, and the wait for a loading server. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Lsp from "vscode-languageserver-protocol"
import { type Place, RequestRefused, type ServerError } from "../../services/lsp.ts"
import { pathOf } from "../lsp/client.ts"
import { limits } from "../lsp/limits.ts"
import type { Session, SessionError } from "../lsp/session.ts"
import { bySite, type Job } from "../lsp/sites.ts"

export type Locations = Lsp.Location | ReadonlyArray<Lsp.Location | Lsp.LocationLink> | null

const PROVIDERS = {
  "textDocument/references": "referencesProvider",
  "textDocument/definition": "definitionProvider",
  "textDocument/documentSymbol": "documentSymbolProvider",
  "textDocument/hover": "hoverProvider",
  "textDocument/selectionRange": "selectionRangeProvider",
  "textDocument/prepareCallHierarchy": "callHierarchyProvider",
  "textDocument/rename": "renameProvider",
  "workspace/symbol": "workspaceSymbolProvider",
} as const

export type Method = keyof typeof PROVIDERS

export const can = (session: Session, method: Method): boolean =>
  Boolean(session.client.capabilities[PROVIDERS[method]])

export const incapable = (server: string, method: string): RequestRefused =>
  new RequestRefused({ server, method, reason: "it does not have that capability" })

const INSTALLED = /\/(node_modules|site-packages|dist-packages|pkg\/mod)\//

/** For a file in the workspace. */
export const isInstalled = ({ workdir }: Job, path: string): boolean => INSTALLED.test(path.slice(workdir.length))

export const keyOf = ({ path, line, column }: Place): string => `${path}:${line}:${column}`
export const positionOf = ({ line, column }: Place): Lsp.Position => ({ line: line - 1, character: column - 1 })
export const byPlace = (a: Place, b: Place): number =>
  a.path === b.path ? a.line - b.line || a.column - b.column : a.path < b.path ? -1 : 1

export const placesOf = (locations: Locations): ReadonlyArray<Place> =>
  [locations ?? []].flat().flatMap((location) => {
    const [uri, { start }] =
      "uri" in location ? [location.uri, location.range] : [location.targetUri, location.targetSelectionRange]
    const path = pathOf(uri)
    return path ? [{ path, line: start.line + 1, column: start.character + 1 }] : []
  })

/** False, with a warning added, if the server is still loading when the call must go on. */
export const awaitLoaded = (
  { deadline }: Job,
  session: Session,
  warnings: Set<string>,
): Effect.Effect<boolean, SessionError> =>
  Effect.gen(function* () {
    const reserve = deadline.seconds * 1000 * (1 - limits.loadingShare)
    const timeLeft = Math.max(1, deadline.at - reserve - (yield* Clock.currentTimeMillis))
    if (Option.isSome(yield* Effect.timeoutOption(session.loaded, timeLeft))) return true
    warnings.add(`${session.server.name} is still loading the project. Call again.`)
    return false
  })

/** Does the work on the first of the file's servers that has the capability. */
export const withCapable = <A>(
  job: Job,
  path: string,
  method: Method,
  work: (session: Session) => Effect.Effect<A, SessionError>,
): Effect.Effect<A, ServerError> =>
  Effect.gen(function* () {
    const sites = bySite(job, [path]).map(({ site }) => site)
    for (const site of sites) {
      const done = yield* job.pool.use(site, job.deadline, (session) =>
        Effect.when(work(session), () => can(session, method)),
      )
      if (Option.isSome(done)) return done.value
    }
    return yield* incapable(sites.map(({ server }) => server.name).join(", "), method)
  })

/** Whether the server's error only says that there is no such symbol at the place. */
export const meansNoSymbol = (session: Session, error: SessionError): boolean =>
  error._tag === "RequestRefused" && session.adapter.meansNoSymbol(error)

/** The first of these places in each root, since a server knows only the uses in its own. */
export const onePerRoot = (job: Job, places: ReadonlyArray<Place>): ReadonlyArray<Place> => {
  const firsts = new Set(bySite(job, new Set(places.map(({ path }) => path))).map(({ paths }) => paths[0]))
  return places.filter(({ path }) => firsts.delete(path))
}
