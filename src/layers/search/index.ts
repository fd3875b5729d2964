/** The Search service, over ripgrep and a walk of our own for ls. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Scratch } from "../../services/scratch.ts"
import {
  type Area,
  BadPattern,
  type Covered,
  type GrepQuery,
  NotAFolder,
  type Occurrence,
  type Page,
  type Paging,
  Search,
  type SearchError,
  SearchFailed,
  SearchTimedOut,
  type Sources,
  type TreeEntry,
  type TreeQuery,
} from "../../services/search.ts"
import { Settings } from "../../services/settings.ts"
import { Workspace } from "../../services/workspace.ts"
import { flawOf, toRegex } from "../../text/search-pattern.ts"
import { openRoot, type Root } from "./root.ts"
import { scan } from "./scan.ts"
import { anchor, everything, select, withExtensions } from "./selection.ts"
import { listTree } from "./tree.ts"

const MAX_PATTERN_LENGTH = 250_000
const MAX_LS_GLOBS = 100

const ALL: Paging = { offset: 0, limit: Number.POSITIVE_INFINITY, room: Number.POSITIVE_INFINITY }

type Searching<A> = Effect.fn.Return<A, SearchError, Workspace | Scratch>

const openFolder = Effect.fnUntraced(function* (area: Area): Searching<Root> {
  const root = yield* openRoot(area)
  return root.isFolder ? root : yield* new NotAFolder({ path: (yield* Workspace).display(area.path) })
})

const tree = Effect.fn("Search.tree")(function* (query: TreeQuery): Searching<TreeEntry> {
  if (query.ignore.length > MAX_LS_GLOBS) {
    return yield* new SearchFailed({ reason: `ignore holds more than ${MAX_LS_GLOBS} globs. Use fewer, wider ones.` })
  }
  const globs = yield* Effect.forEach(query.ignore, (glob) =>
    Effect.map(select(glob.replace(/\/$/, "")), ({ matches }) => ({ matches, foldersOnly: glob.endsWith("/") })),
  )
  const isLeftOut = (path: string, isFolder: boolean): boolean =>
    globs.some(({ matches, foldersOnly }) => (isFolder || !foldersOnly) && matches(path))
  const root = yield* openFolder(query)
  return yield* Effect.promise((signal) => listTree(root, query, isLeftOut, signal))
})

const glob = Effect.fn("Search.glob")(function* (pattern: string, area: Area, paging: Paging): Searching<Page> {
  const { path, glob } = anchor(area.path, pattern)
  const selection = yield* select(glob)
  return yield* scan({ root: yield* openFolder({ ...area, path }), selection }, paging)
})

const matchFlags = ({ pattern, literal, ignoreCase, multiline }: GrepQuery): ReadonlyArray<string> => [
  // This lets `$` match before CRLF, but forbids a pattern that asks for the CR itself.
  ...(pattern.includes("\r") || (!literal && /(?<!\\)\\(?:r|x0d)/i.test(pattern)) ? [] : ["--crlf"]),
  ...(ignoreCase ? ["--ignore-case"] : []),
  ...(multiline ? ["--multiline-dotall"] : []),
  ...(multiline || pattern.includes("\n") ? ["--multiline"] : []),
]

const grep = Effect.fn("Search.grep")(function* (query: GrepQuery, paging: Paging): Searching<Page> {
  const { pattern, include, literal = false, context = 0, filesOnly = false } = query
  if (pattern.length > MAX_PATTERN_LENGTH) {
    return yield* new BadPattern({ reason: `it is longer than ${MAX_PATTERN_LENGTH} characters` })
  }
  const regex = toRegex(pattern, literal)
  const flaw = flawOf(regex)
  if (flaw) return yield* new BadPattern({ reason: flaw })
  const { path, glob } = anchor(query.path, include ?? "")
  const wanted = glob ? yield* select(glob) : everything
  const root = yield* openRoot({ ...query, path })
  const match = { regex, flags: matchFlags(query), context, filesOnly }
  return yield* scan({ root, selection: root.isFolder ? wanted : everything, match }, paging)
})

const files = Effect.fn("Search.files")(function* (sources: Sources): Searching<Covered<string>> {
  const { hits, coverage } = yield* scan(
    { root: yield* openRoot(sources), selection: withExtensions(sources.extensions) },
    ALL,
  )
  return { found: hits.map(({ path }) => path), coverage }
})

const occurrences = Effect.fn("Search.occurrences")(function* (
  word: string,
  sources: Sources,
): Searching<Covered<Occurrence>> {
  const match = { regex: toRegex(word, true), flags: ["--word-regexp"], context: 0, filesOnly: false }
  const root = yield* openRoot(sources)
  const { hits, coverage } = yield* scan({ root, selection: withExtensions(sources.extensions), match }, ALL)
  return { found: hits.map(({ path, line, text }) => ({ path, line, text })), coverage }
})

export const SearchLive: Layer.Layer<Search, never, Settings | Workspace | Scratch> = Layer.effect(
  Search,
  Effect.gen(function* () {
    const { autoBackgroundAfter: seconds } = yield* Settings
    const services = Context.pick(Workspace, Scratch)(yield* Effect.context<Workspace | Scratch>())
    const served =
      <P extends ReadonlyArray<unknown>, A>(
        method: (...args: P) => Effect.Effect<A, SearchError, Workspace | Scratch>,
      ) =>
      (...args: P): Effect.Effect<A, SearchError> =>
        method(...args).pipe(
          Effect.provide(services),
          Effect.timeoutFail({ duration: seconds * 1000, onTimeout: () => new SearchTimedOut({ seconds }) }),
        )
    return {
      tree: served(tree),
      glob: served(glob),
      grep: served(grep),
      files: (sources) => Effect.map(served(files)(sources), ({ found }) => found),
      occurrences: (word, sources) => Effect.map(served(occurrences)(word, sources), ({ found }) => found),
      filesWithCoverage: served(files),
      occurrencesWithCoverage: served(occurrences),
    }
  }),
)
