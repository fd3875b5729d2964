/**
 * From a name to the symbols that bear it. Every place where the name is written is either among the references of a
 * symbol found so far, or is put to the server. So a comment is never taken for a symbol, no second symbol of the name is
 * missed, and uses in roots or files that the server had not loaded are found too.
 */
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Name from "../../domain/symbols/name.ts"
import type { LspError, Place, RequestRefused, ServerError } from "../../services/lsp-pool.ts"
import type { Reference, Resolution, SymbolQuery } from "../../services/lsp-symbols.ts"
import { Search } from "../../services/search.ts"
import { extensionsOf, handles } from "../lsp/catalog.ts"
import { limits } from "../lsp/limits.ts"
import { containersOf, type Outline } from "../lsp/outline.ts"
import type { Session, SessionError } from "../lsp/session.ts"
import { bySite, type Job } from "../lsp/sites.ts"
import { MARK_WIDTHS, readSource } from "../lsp/source.ts"
import { awaitLoaded, byPlace, can, incapable, keyOf, type Locations, placesOf, positionOf } from "./asking.ts"
import { filesDeclaring } from "./symbols.ts"

type Located = Effect.Effect<ReadonlyArray<Reference>, SessionError>

interface Found {
  readonly name: string
  readonly definition: Place
  readonly anchor: Place
  readonly references: Map<string, Reference>
}

const REFERENCES = "textDocument/references"
/** Files in which a name that the project does not declare is looked up, once it has been found. */
const SAMPLED_FILES = 10
/** Where Go files may belong to no package of the project. */
const GO_IGNORES = /\/(testdata\/|vendor\/|[_.])/

/** If only definitions are `needed`, the symbols come without their references. */
export const resolve = Effect.fn("LspPool.resolve")(function* (
  job: Job,
  query: SymbolQuery,
  needed: typeof REFERENCES | "textDocument/definition" = REFERENCES,
): Effect.fn.Return<Resolution, LspError, Search | FileSystem> {
  const fs = yield* FileSystem
  const search = yield* Search
  const parts = Name.nameParts(query.symbol)
  const name = parts.at(-1) ?? query.symbol
  const qualifiers = parts.slice(0, -1)
  const extensions = job.servers.flatMap(extensionsOf)
  const symbols: Array<Found> = []
  const byDefinition = new Map<string, Found | "another name">()
  const covered = new Set<string>()
  const unclaimed = new Map<string, Reference>()
  let hasNamesakes = false
  const doubts = new Set<string>()
  const failures: Array<ServerError> = []
  const brief = needed !== REFERENCES
  let mentions = 0
  let filesLeft = Infinity

  const linesOf = yield* Effect.cachedFunction((path: string) =>
    readSource(path).pipe(Effect.map(Name.sourceLines), Effect.provideService(FileSystem, fs)),
  )
  const filesWith = (word: string, path: string): Effect.Effect<ReadonlySet<string>, LspError> =>
    Effect.map(search.occurrences(word, { path, extensions }), (hits) => new Set(hits.map((hit) => hit.path)))

  /** Adds each place's line. An index may still hold files that are gone, and those are dropped. */
  const quote = (places: ReadonlyArray<Place>): Effect.Effect<ReadonlyArray<Reference>> =>
    Effect.forEach(places, (place) =>
      Effect.gen(function* () {
        const lines = yield* Effect.option(linesOf(place.path))
        if (Option.isNone(lines) && !(yield* Effect.orElseSucceed(fs.exists(place.path), () => true))) return []
        const text = Option.getOrUndefined(lines)?.[place.line - 1] ?? ""
        const shift = (place.line === 1 ? MARK_WIDTHS : []).find((by) =>
          Name.standsAt(text, name, place.column - 1 - by),
        )
        return [{ ...place, column: place.column - (shift ?? 0), text }]
      }),
    ).pipe(Effect.map((quoted) => quoted.flat()))

  /** Asks again if the answer came from an index that was behind, or from a server that has begun to load. */
  const locate = (session: Session, method: string, at: Place, params?: object): Located =>
    Effect.gen(function* () {
      while (true) {
        const loaded = yield* awaitLoaded(job, session, doubts)
        const places = placesOf(yield* session.ask<Locations>(method, at.path, { position: positionOf(at), ...params }))
        const behind = yield* session.reindex(places.map(({ path }) => path))
        if (!behind && !(loaded && session.client.busy)) return yield* quote(places)
      }
    })

  const referencesAt = (session: Session, at: Place): Located =>
    locate(session, REFERENCES, at, { context: { includeDeclaration: true } })

  const definitionsAt = (session: Session, at: Place): Located =>
    session.client.capabilities.definitionProvider
      ? Effect.catchIf(
          locate(session, "textDocument/definition", at),
          // gopls answers a question about a comment, a keyword or a file of no package with an error.
          (error) =>
            error._tag === "RequestRefused" &&
            (/no (identifier|object) found/.test(error.reason) ||
              (/no package metadata/.test(error.reason) && GO_IGNORES.test(at.path.slice(job.workdir.length)))),
          () => Effect.succeed([]),
        )
      : referencesAt(session, at)

  const containersAt = (session: Session, at: Place): Effect.Effect<ReadonlyArray<string>, SessionError> =>
    session.client.capabilities.documentSymbolProvider && handles(session.server, at.path)
      ? session.ask<Outline>("textDocument/documentSymbol", at.path).pipe(
          Effect.map((outline) => containersOf(outline ?? [], positionOf(at), name)),
          Effect.catchTag("SourceUnreadable", () => Effect.succeed([])),
        )
      : Effect.succeed([])

  const meansAnother = (at: Place, definition: Place): void => {
    if (!byDefinition.has(keyOf(definition))) byDefinition.set(keyOf(definition), "another name")
    unclaimed.delete(keyOf(at))
    hasNamesakes = true
  }

  /** Finds out what the name means at one place. A symbol that is new counts only if the place is `asked` about. */
  const examine = (session: Session, at: Reference, asked: boolean): Effect.Effect<void, SessionError> =>
    Effect.gen(function* () {
      const definitions = yield* definitionsAt(session, at)
      const [definition] = definitions
      if (!definition) return
      let symbol = definitions.map((place) => byDefinition.get(keyOf(place))).find((known) => typeof known === "object")
      const written = Name.endsWithParts(Name.writtenQualifiers(at.text, at.column - 1), qualifiers)
      if (!symbol && byDefinition.has(keyOf(definition)) && !(asked && written)) return meansAnother(at, definition)
      const containers = symbol || !asked ? [] : yield* containersAt(session, definition)
      const chains = Name.moduleChains(definition.path).map((chain) => [...chain, ...containers])
      const wanted = asked && (written || chains.some((chain) => Name.endsWithParts(chain, qualifiers)))
      // In C, one symbol may be declared in many places, and only its references show that they are the same.
      const redeclares = session.adapter.redeclares ?? false
      const uses = brief && !redeclares ? Effect.succeed([at]) : referencesAt(session, at)
      const references = symbol || wanted || (redeclares && !asked) ? yield* uses : undefined
      if (redeclares) {
        const keys = new Set(references?.map(keyOf))
        symbol ??= symbols.find((known) => [...known.references.keys()].every((key) => keys.has(key)))
      }
      if (!references || !(symbol || wanted)) return meansAnother(at, definition)
      // clangd guesses a definition for a word in a comment, but gives it no references.
      if (references.length === 0) return
      symbol ??= { name: [...containers, name].join("."), definition, anchor: at, references: new Map() }
      if (!symbols.includes(symbol)) symbols.push(symbol)
      for (const place of definitions) byDefinition.set(keyOf(place), symbol)
      for (const reference of references) {
        symbol.references.set(keyOf(reference), reference)
        covered.add(keyOf(reference))
        unclaimed.delete(keyOf(reference))
        // A declaration apart from the definition, as in a header, names the same symbol.
        if (!byDefinition.has(keyOf(reference))) byDefinition.set(keyOf(reference), symbol)
      }
    })

  const examineFile = (session: Session, path: string, asked: boolean): Effect.Effect<void, SessionError> =>
    Effect.gen(function* () {
      for (const [index, text] of (yield* linesOf(path)).entries()) {
        if (asked && query.line !== undefined && query.line !== index + 1) continue
        for (const start of Name.wordIndexes(text, name)) {
          const at = { path, line: index + 1, column: start + 1, text }
          if (asked) mentions++
          if (covered.has(keyOf(at))) continue
          if (asked && symbols.length >= limits.symbols) {
            return void doubts.add(`only the first ${limits.symbols} symbols were resolved. Narrow with path and line.`)
          }
          unclaimed.set(keyOf(at), at)
          yield* examine(session, at, asked)
          covered.add(keyOf(at))
        }
      }
    })

  const sweep = (files: Iterable<string>, asked: boolean): Effect.Effect<void> =>
    Effect.gen(function* () {
      const fail = (error: ServerError): Effect.Effect<void> => Effect.sync(() => void failures.push(error))
      const unable = new Map<string, RequestRefused>()
      const served = new Set<string>()
      for (const { site, paths } of bySite(job, [...files])) {
        yield* job.pool
          .use(site, job.deadline, (session) =>
            Effect.gen(function* () {
              for (const path of paths) {
                if (symbols.length > 0 && filesLeft-- <= 0) break
                if (can(session, needed)) {
                  served.add(path)
                  yield* Effect.catchTags(examineFile(session, path, asked), {
                    RequestRefused: fail,
                    SourceUnreadable: fail,
                  })
                } else unable.set(path, incapable(site.server.name, needed))
              }
              for (const doubt of session.warnings()) doubts.add(doubt)
            }),
          )
          .pipe(Effect.catchAll(fail))
      }
      // A linter beside a full server is no gap.
      for (const [path, error] of unable) if (!served.has(path)) failures.push(error)
    })

  const named = job.isFolder ? yield* filesWith(name, job.path) : new Set([job.path])
  const qualifier = qualifiers.at(-1)
  const nearby = qualifier && job.isFolder ? yield* filesWith(qualifier, job.path) : named
  const likely = [...named].filter((path) => nearby.has(path) || path.includes(qualifier ?? ""))
  if (brief && likely.length > SAMPLED_FILES) {
    const declaring = yield* Effect.option(filesDeclaring(job, likely, name))
    yield* sweep(
      Option.getOrElse(declaring, () => []),
      true,
    )
    if (Option.isSome(declaring)) filesLeft = SAMPLED_FILES
  }
  if (symbols.length === 0) yield* sweep(likely, true)
  if (filesLeft < 0)
    doubts.add("only some of the files with this name were looked at. Pass path for its meaning in one.")
  if (symbols.length === 0 && likely.length < named.size) {
    yield* sweep(
      [...named].filter((path) => !nearby.has(path)),
      true,
    )
  }
  if (!brief && symbols.length > 0 && (job.path !== job.workdir || qualifier || query.line !== undefined)) {
    // The query chose the symbols, but their uses may be anywhere that their language is.
    const servers = job.servers.filter((server) => symbols.some(({ anchor }) => handles(server, anchor.path)))
    const everywhere = job.path === job.workdir ? named : yield* filesWith(name, job.workdir)
    yield* sweep(
      [...everywhere].filter((path) => servers.some((server) => handles(server, path))),
      false,
    )
  }

  if (failures[0] && symbols.length === 0) return yield* failures[0]
  return {
    symbols: symbols
      .map((symbol) => ({
        ...symbol,
        references: [...symbol.references.values()].sort(byPlace),
        unresolved: [...unclaimed.values()],
        hasNamesakes,
      }))
      .sort((a, b) => byPlace(a.definition, b.definition)),
    mentions,
    doubts: [...new Set([...doubts, ...failures.map(({ message }) => message)])],
  }
})
