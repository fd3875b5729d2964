/** The Search service, over ripgrep and walks of our own. */
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type Coverage, combine, complete } from "../../domain/coverage/coverage.ts"
import { goesBeyondAscii, quoteText, toPattern } from "../../domain/search/pattern.ts"
import { Workspace } from "../../services/files.ts"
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
  type Tree,
  type TreeQuery,
} from "../../services/search.ts"
import { Settings } from "../../services/settings.ts"
import { SearchCache } from "./cache.ts"
import { type Finished, notUtf8, passedOver, unmatchable } from "./explain.ts"
import type { Job, Match } from "./plan.ts"
import { needsArgument, type PatternRefused } from "./ripgrep.ts"
import { asGiven, openRoot, type Root } from "./root.ts"
import { scanFile, scanFolder } from "./scan.ts"
import { anchor, everything, select, withExtensions } from "./selection.ts"
import { listTree } from "./tree.ts"

const MAX_PATTERN_LENGTH = 250_000
/** Linux allows 128 KiB in one argument. */
const MAX_ARGUMENT_PATTERN_BYTES = 130_000
const MAX_LS_GLOBS = 100

const ALL: Paging = { offset: 0, limit: Number.POSITIVE_INFINITY, room: Number.POSITIVE_INFINITY }

type Needs = Workspace | Scratch | SearchCache | Scope.Scope
type Searching<A> = Effect.fn.Return<A, SearchError | PatternRefused, Needs>

const open = (area: Area): Effect.Effect<Root, SearchError, Workspace | SearchCache> =>
  Effect.flatMap(SearchCache, ({ indexes }) => openRoot(area, indexes))

const openFolder = Effect.fnUntraced(function* (area: Area): Searching<Root> {
  const root = yield* open(area)
  return root.isFolder ? root : yield* new NotAFolder({ path: (yield* Workspace).display(area.path) })
})

interface Outcome extends Finished {
  readonly page: Page
  /** What to add to the coverage if the page is empty. */
  readonly passedOver: () => Coverage
}

const run = Effect.fnUntraced(function* (job: Job, paging: Paging): Searching<Outcome> {
  if (!job.root.isFolder) {
    const [duration, page] = yield* Effect.timed(scanFile(job, paging))
    return { job, duration, page, survey: undefined, passedOver: () => complete }
  }
  const [duration, page] = yield* Effect.timed(scanFolder(job, paging))
  return { job, duration, page, survey: page.survey, passedOver: () => passedOver(page) }
})

const isEmpty = ({ hits, passed }: Page): boolean => hits.length === 0 && passed === 0

/** The page with more coverage, and with its paths spelled as the caller spelled the root. */
const finish = ({ job, page }: Outcome, ...more: ReadonlyArray<Coverage>): Page => {
  const respell = <A extends { readonly path: string }>(place: A): A => ({
    ...place,
    path: asGiven(job.root, place.path),
  })
  const { gaps, warnings } = combine([...more, page.coverage])
  return {
    hits: page.hits.map(respell),
    passed: page.passed,
    more: page.more,
    coverage: { gaps: gaps.map((gap) => ({ ...gap, places: gap.places.map(respell) })), warnings },
  }
}

const tree = Effect.fn("Search.tree")(function* (query: TreeQuery): Searching<Tree> {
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
  const outcome = yield* run({ root: yield* openFolder({ ...area, path }), selection }, paging)
  return isEmpty(outcome.page) ? finish(outcome, outcome.passedOver()) : finish(outcome)
})

const toMatch = Effect.fnUntraced(function* (query: GrepQuery): Searching<Match> {
  if (query.pattern.length > MAX_PATTERN_LENGTH) {
    return yield* new BadPattern({ reason: `it is longer than ${MAX_PATTERN_LENGTH} characters` })
  }
  const { regex, flags } = toPattern(query)
  if (needsArgument(regex) && (regex.includes("\0") || Buffer.byteLength(regex) > MAX_ARGUMENT_PATTERN_BYTES)) {
    const reason = `with a real line break, it may hold no NUL and at most ${MAX_ARGUMENT_PATTERN_BYTES} bytes`
    return yield* new BadPattern({ reason })
  }
  return { regex, flags, encoding: query.encoding, context: query.context ?? 0, filesOnly: query.filesOnly ?? false }
})

const grep = Effect.fn("Search.grep")(function* (query: GrepQuery, paging: Paging): Searching<Page> {
  const match = yield* toMatch(query)
  const { path, glob } = anchor(query.path, query.include ?? "")
  const wanted = glob ? yield* select(glob) : everything
  const root = yield* open({ ...query, path })
  const search = Effect.fnUntraced(function* (match: Match): Searching<Page> {
    const outcome = yield* run({ root, selection: root.isFolder ? wanted : everything, match }, paging)
    if (!isEmpty(outcome.page)) return finish(outcome)
    return finish(outcome, outcome.passedOver(), yield* unmatchable(outcome, match, query))
  })
  return yield* Effect.catchIf(
    search(match),
    (error) => error._tag === "PatternRefused" && error.needsPcre2,
    () => search({ ...match, flags: [...match.flags, "--pcre2"] }),
  )
})

const files = Effect.fn("Search.files")(function* (sources: Sources): Searching<Covered<string>> {
  const job = { root: yield* open(sources), selection: withExtensions(sources.extensions) }
  const { hits, coverage } = finish(yield* run(job, ALL))
  return { found: hits.map(({ path }) => path), coverage }
})

const occurrences = Effect.fn("Search.occurrences")(function* (
  word: string,
  sources: Sources,
): Searching<Covered<Occurrence>> {
  // Ripgrep sees no end of a word beside a byte that is invalid in UTF-8. Decoding makes such a byte U+FFFD.
  const match = { regex: quoteText(word), flags: ["--word-regexp"], encoding: "utf-8", context: 0, filesOnly: false }
  const outcome = yield* run({ root: yield* open(sources), selection: withExtensions(sources.extensions), match }, ALL)
  const undecoded = goesBeyondAscii({ pattern: word, literal: true })
    ? yield* notUtf8({ ...outcome, duration: Duration.infinity })
    : complete
  const { hits, coverage } = finish(outcome, undecoded)
  return { found: hits.map(({ path, line, text }) => ({ path, line, text })), coverage }
})

export const SearchLive: Layer.Layer<Search, never, Settings | Workspace | Scratch> = Layer.effect(
  Search,
  Effect.gen(function* () {
    const { searchTimeout: seconds } = yield* Settings
    const services = Context.pick(
      Workspace,
      Scratch,
    )(yield* Effect.context<Workspace | Scratch>()).pipe(
      Context.add(SearchCache, { indexes: new Map(), listings: new Map(), corrections: new Map() }),
    )
    const served =
      <P extends ReadonlyArray<unknown>, A>(
        method: (...args: P) => Effect.Effect<A, SearchError | PatternRefused, Needs>,
      ) =>
      (...args: P): Effect.Effect<A, SearchError> =>
        method(...args).pipe(
          Effect.scoped,
          Effect.catchTag("PatternRefused", ({ reason }) => new BadPattern({ reason })),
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
