/** The parameters and the wording that the search tools have in common. */
import * as Effect from "effect/Effect"
import type { Coverage } from "../../domain/coverage/coverage.ts"
import { printable, renderCoverage } from "../../domain/coverage/render.ts"
import * as Param from "../../domain/schema/param.ts"
import { plural } from "../../domain/text/clip.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import type { Area, Hit, Line, Page, Paging, SearchError } from "../../services/search.ts"

const DEFAULT_LIMIT = 100
const MAX_NOTE_CHARS = 800

export const areaParameters = {
  path: Param.optional(Param.path("Not a glob. Default: the workspace")),
  include_ignored: Param.optional(Param.boolean("")),
}

export const pagingParameters = {
  limit: Param.optional(Param.integer(`Default ${DEFAULT_LIMIT}`)),
  offset: Param.optional(Param.integer("")),
}

export const areaOf = (args: Param.Args<typeof areaParameters>): Effect.Effect<Area, never, Workspace> =>
  Workspace.pipe(
    Effect.flatMap(({ find }) => find(args.path ?? ".")),
    Effect.map((path) => ({ path, includeIgnored: args.include_ignored })),
  )

/** The lines that say what a result left out, each after a line break. */
export const coverageNote = Effect.fnUntraced(function* (coverage: Coverage) {
  const { display } = yield* Workspace
  const budget = (yield* Call).budget.share(1 / 3).atMost(MAX_NOTE_CHARS)
  const lines = renderCoverage(coverage, { display, budget })
  return lines.map((line) => `\n${line}`).join("")
})

const moreNote = (shown: number, offset: number): string =>
  `\n\n... (truncated at ${shown} results) [Next offset: ${offset + shown}]`

const CONTEXT_DROPPED = "\n[No room for the context: use view]"

const NO_MATCHES = "No matches found."

const emptyText = ({ passed, coverage }: Page): string => {
  if (passed > 0) return `The offset is past the end: the search has ${plural(passed, "result")}.`
  const someFailed = coverage.gaps.some(({ cause }) => cause === "unreadable" || cause === "unfinished")
  return someFailed ? "Nothing to show from the files that could be searched as text." : NO_MATCHES
}

const hitText = (hit: Hit, path: string): string => {
  if (hit.line === 0) return path
  const around = ({ line, text }: Line): string => `${path}-${line}-${text}`
  return [...hit.before.map(around), `${path}:${hit.line}:${hit.text}`, ...hit.after.map(around)].join("\n")
}

const follows = (previous: Hit, hit: Hit): boolean =>
  previous.path === hit.path && (previous.after.at(-1) ?? previous).line + 1 === (hit.before[0] ?? hit).line

/** Runs a search, and shows as many whole hits as fit, with the offset of the first that does not. */
export const paged = Effect.fnUntraced(function* <R>(
  args: Param.Args<typeof pagingParameters>,
  search: (paging: Paging) => Effect.Effect<Page, SearchError, R>,
  separateGroups: boolean = false,
) {
  const { budget } = yield* Call
  const { display } = yield* Workspace
  const offset = args.offset ?? 0
  const page = yield* search({ offset, limit: args.limit || DEFAULT_LIMIT, budget })
  const note = yield* coverageNote(page.coverage)
  const [first] = page.hits
  if (!first) return { text: emptyText(page) + note, isEmpty: page.passed === 0 }

  const space = budget.less(note, moreNote(page.hits.length, offset))
  const show = (hit: Hit): string => hitText(hit, printable(display(hit.path)))
  let text = show(first)
  if (!space.fits(text)) {
    const dropped = first.before.length + first.after.length > 0 ? CONTEXT_DROPPED : ""
    text = space.less(dropped).head(show({ ...first, before: [], after: [] })) + dropped
  }
  const meter = space.less(text).meter()
  let shown = 1
  let previous = first
  for (const hit of page.hits.slice(1)) {
    const next = `${separateGroups && !follows(previous, hit) ? "\n--" : ""}\n${show(hit)}`
    if (!meter.take(next)) break
    text += next
    previous = hit
    shown++
  }
  const more = page.more || shown < page.hits.length ? moreNote(shown, offset) : ""
  return { text: text + more + note, isEmpty: false }
})
