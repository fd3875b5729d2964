/** The symbols that a file or a project declares. */
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { isWithin } from "../../domain/path/within.ts"
import { endsWithParts, moduleChains, nameParts, wordIndexes } from "../../domain/symbols/name.ts"
import { type LspError, SourceUnreadable } from "../../services/lsp-pool.ts"
import type { FileOutline, Match, Matches } from "../../services/lsp-symbols.ts"
import { Search } from "../../services/search.ts"
import { syntaxOf } from "../../text/syntax.ts"
import { extensionsOf } from "../lsp/catalog.ts"
import { declaredIn, kindOf, type Outline } from "../lsp/outline.ts"
import type { Session, SessionError } from "../lsp/session.ts"
import { bySite, type Job } from "../lsp/sites.ts"
import { awaitLoaded, byPlace, can, incapable, keyOf, placesOf, withCapable } from "./asking.ts"

const SEARCH = "workspace/symbol"
/** TypeScript's servers search only the projects of which a file has been opened. */
const PROJECT_MARKERS = ["tsconfig.json", "jsconfig.json"]
/** gopls and clangd stop at 100 matches and TypeScript at 256, with no sign. */
const SERVER_CAPS = [100, 256]

export const outlineOf = (session: Session, path: string): Effect.Effect<FileOutline, SessionError> =>
  Effect.gen(function* () {
    while (true) {
      const ask = session.ask<Outline>("textDocument/documentSymbol", path)
      const text = yield* session.read(path)
      yield* session.catchUp
      const outline = yield* ask
      if (text === (yield* session.read(path))) return { text, symbols: declaredIn(outline ?? [], text) }
    }
  })

export const outline = (job: Job): Effect.Effect<FileOutline, LspError> =>
  job.isFolder
    ? new SourceUnreadable({ path: job.path, reason: "it is a folder" })
    : withCapable(job, job.path, "textDocument/documentSymbol", (session) => outlineOf(session, job.path))

/** What the servers of these files find for a name, within the job's path. */
const matchesAmong = (job: Job, files: Iterable<string>, name: string): Effect.Effect<Matches, LspError> =>
  Effect.gen(function* () {
    const doubts = new Set<string>()
    const [failures, answers] = yield* Effect.partition(bySite(job, [...files]), ({ site, paths }) =>
      job.pool.use(site, job.deadline, (session) =>
        Effect.gen(function* () {
          if (!can(session, SEARCH)) return yield* incapable(site.server.name, SEARCH)
          const projects = bySite({ ...job, servers: [{ ...site.server, root_markers: PROJECT_MARKERS }] }, paths)
          for (const [path] of projects.map((project) => project.paths)) {
            if (path) yield* Effect.ignore(session.ask("textDocument/documentSymbol", path))
          }
          yield* session.reindex(paths)
          yield* awaitLoaded(job, session, doubts)
          const found = yield* session.connection.request<Array<Lsp.SymbolInformation> | null>(SEARCH, { query: name })
          for (const doubt of session.warnings()) doubts.add(doubt)
          if (
            SERVER_CAPS.includes(found?.length ?? 0) &&
            found?.at(-1)?.name.toLowerCase().includes(name.toLowerCase())
          ) {
            doubts.add(`${site.server.name} gives at most ${found.length} matches. Use a longer query.`)
          }
          return (found ?? []).flatMap(({ name, containerName, kind, location }) =>
            placesOf(location).map((place): Match => {
              // gopls gives the package's import path as the container.
              const container = containerName && !place.path.endsWith(".go") ? `${containerName}.` : ""
              return { ...place, name: container + name, kind: kindOf(kind) }
            }),
          )
        }),
      ),
    )
    if (failures[0] && answers.length === 0) return yield* failures[0]
    const unique = new Map(answers.flat().map((match) => [keyOf(match), match]))
    return {
      matches: [...unique.values()].filter(({ path }) => isWithin(job.path, path)),
      doubts: [...doubts, ...failures.map(({ message }) => message)],
    }
  })

const declaresInPython = (line: string, name: string): boolean =>
  wordIndexes(line, name).some((at) => {
    const before = line.slice(0, at)
    return (
      /\b(def|class|type)\s+$/.test(before) ||
      (/^\s*(self\.)?$/.test(before) && /^\s*(:|=[^=])/.test(line.slice(at + name.length)))
    )
  })

/** Those of the files that may declare the name. pyright would parse the whole project to tell, so there the text does. */
export const filesDeclaring = (
  job: Job,
  files: ReadonlyArray<string>,
  name: string,
): Effect.Effect<ReadonlyArray<string>, LspError, Search> =>
  Effect.gen(function* () {
    const { matches } = yield* matchesAmong(
      job,
      files.filter((path) => syntaxOf(path) !== "python"),
      name,
    )
    const lines = yield* (yield* Search).occurrences(name, { path: job.path, extensions: [".py", ".pyi"] })
    const declaring = new Set(
      [
        ...matches.filter((match) => nameParts(match.name).at(-1) === name),
        ...lines.filter(({ text }) => declaresInPython(text, name)),
      ].map(({ path }) => path),
    )
    return files.filter((path) => declaring.has(path))
  })

/** Exact names first, then those that begin with the query, then those that hold it. Looser matches only if there are none. */
export const findSymbols = Effect.fn("LspPool.findSymbols")(function* (
  job: Job,
  query: string,
): Effect.fn.Return<Matches, LspError, Search> {
  const parts = nameParts(query)
  const name = parts.at(-1) ?? query
  const files = yield* (yield* Search).files({ path: job.path, extensions: job.servers.flatMap(extensionsOf) })
  const { matches, doubts } = yield* matchesAmong(job, files, name)
  const present = new Set(files)
  const ranked = matches.flatMap((match) => {
    const chain = nameParts(match.name)
    const own = chain.at(-1) ?? ""
    const at = own.toLowerCase().indexOf(name.toLowerCase())
    const qualified = moduleChains(match.path).some((module) =>
      endsWithParts([...module, ...chain.slice(0, -1)], parts.slice(0, -1)),
    )
    return qualified && present.has(match.path)
      ? [{ match, rank: own === name ? 0 : at === 0 ? 1 : at > 0 ? 2 : 3 }]
      : []
  })
  const close = ranked.filter(({ rank }) => rank < 3)
  const best = (close.length > 0 ? close : ranked).sort((a, b) => a.rank - b.rank || byPlace(a.match, b.match))
  return { matches: best.map(({ match }) => match), doubts }
})
