/**
 * From a name to the symbols that have it. Every place where the name is written is either among the references of a
 * symbol found so far, or the server is asked about it. So a comment is never taken for a symbol, no second symbol of the name is
 * missed, and uses in roots or files that the server had not loaded are found too.
 */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { combine, complete, withWarnings } from "../../domain/coverage/coverage.ts"
import { anyHandles, extensionsOf, handles } from "../../domain/lsp/files.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import { type Covered, type Occurrence, Search } from "../../services/search.ts"
import type { Resolution, SymbolQuery } from "../../services/symbols.ts"
import { examineFiles } from "./examine.ts"
import { Lookup, type Needed, REFERENCES } from "./lookup.ts"
import { filesDeclaring } from "./matches.ts"
import { coverageOf, unexplainedMentions } from "./mentions.ts"
import { byPlace } from "./places.ts"

/** In how many files a name is looked up, if only its definition is needed and the project does not declare it. */
const SAMPLED_FILES = 10

type Step<A = void> = Effect.Effect<A, LspError, Search>

const filesOf = (lines: ReadonlyArray<Occurrence>): ReadonlyArray<string> => [...new Set(lines.map(({ path }) => path))]

/** The files that hold a word, among those at the request's path that a server handles. */
const sourcesWith = (request: LspRequest, word: string): Step<ReadonlyArray<string>> =>
  Effect.gen(function* () {
    if (!request.isFolder) return [request.path]
    const search = yield* Search
    const extensions = request.servers.flatMap(extensionsOf)
    return filesOf((yield* search.occurrences(word, { path: request.path, extensions })).found)
  })

/** A definition needs no visit to every use: the files that declare the name are enough, or else a sample. */
const findDefinitions = (lookup: Lookup, files: ReadonlyArray<string>): Step =>
  Effect.gen(function* () {
    const { symbols, warnings } = lookup.findings
    const declaring = yield* filesDeclaring(lookup.request, files, lookup.name)
    yield* examineFiles(lookup, declaring ?? files, "symbols")
    if (!declaring || symbols.length > 0) return
    for (const sample of Arr.chunksOf(files, SAMPLED_FILES)) {
      if (symbols.length > 0) {
        warnings.add("only some of the files with this name were looked at. Pass path for its meaning in one.")
        return
      }
      yield* examineFiles(lookup, sample, "symbols")
    }
  })

/** Finds the symbols that the query names, first in the files that hold its last qualifier in their text or their path. */
const findNamedSymbols = (lookup: Lookup): Step =>
  Effect.gen(function* () {
    const files = yield* sourcesWith(lookup.request, lookup.name)
    const qualifier = lookup.qualifiers.at(-1)
    const near = new Set(qualifier ? yield* sourcesWith(lookup.request, qualifier) : [])
    const [others, likely] = Arr.partition(files, (path) => !qualifier || near.has(path) || path.includes(qualifier))
    if (lookup.needed !== REFERENCES && likely.length > SAMPLED_FILES) yield* findDefinitions(lookup, likely)
    else yield* examineFiles(lookup, likely, "symbols")
    if (lookup.findings.symbols.length === 0) yield* examineFiles(lookup, others, "symbols")
  })

/** The lines of all text files that the answer has to account for. A definition that was found has none. */
const linesToAccountFor = ({ request, name, needed, findings }: Lookup): Step<Covered<Occurrence>> =>
  Effect.gen(function* () {
    const search = yield* Search
    if (findings.symbols.length === 0) return yield* search.occurrences(name, { path: request.path })
    if (needed === REFERENCES) return yield* search.occurrences(name, { path: request.workdir })
    return { found: [], coverage: complete }
  })

export const resolve = Effect.fn("Symbols.resolve")(function* (
  request: LspRequest,
  query: SymbolQuery,
  needed: Needed = REFERENCES,
): Effect.fn.Return<Resolution, LspError, Search> {
  const lookup = new Lookup(request, query, needed)
  const { symbols, failures, warnings, mentions } = lookup.findings

  yield* findNamedSymbols(lookup)
  if (symbols.length === 0 && failures[0]) return yield* failures[0]

  const lines = yield* linesToAccountFor(lookup)
  // The query chose the symbols, but their uses may be in any file of their language.
  const servers = request.servers.filter((server) => symbols.some(({ anchor }) => handles(server, anchor.path)))
  const files = filesOf(lines.found).filter((path) => anyHandles(servers, path))
  yield* examineFiles(lookup, files, "uses")
  const unexplained = yield* unexplainedMentions(lookup, lines.found)

  const resolved = symbols.map((symbol) => ({ ...symbol, references: [...symbol.references.values()].sort(byPlace) }))
  return {
    symbols: resolved.sort((a, b) => byPlace(a.definition, b.definition)),
    mentions: mentions.size,
    unexplained,
    coverage: combine([
      yield* coverageOf(request, unexplained),
      lines.coverage,
      withWarnings([...warnings, ...failures.map(({ message }) => message)]),
    ]),
  }
})
