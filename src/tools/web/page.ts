/** What fetch and web_fetch share: their parameters, and the page from an offset on. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Budget } from "../../domain/budget/budget.ts"
import * as Param from "../../domain/schema/param.ts"
import { tail } from "../../domain/text/clip.ts"
import { FORMATS, type Format } from "../../domain/web/media.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Settings } from "../../services/settings.ts"
import { Pages, type WebPage } from "../../services/web.ts"
import { NO_TEXT_NOTE, PARTIAL_NOTE, pageNotes } from "./notes.ts"
import { MAX_TIMEOUT, parseUrl, withTimeout } from "./request.ts"

const SHORT_NAMES: ReadonlyMap<unknown, Format> = new Map([
  ["md", "markdown"],
  ["txt", "text"],
  ["plain", "text"],
])

const formats = Param.choice(FORMATS, "Default markdown")

export const parameters = {
  url: Param.string("http or https"),
  format: Param.optional({
    ...formats,
    schema: Schema.transform(Schema.Unknown, formats.schema, {
      decode: (raw) => SHORT_NAMES.get(raw) ?? raw,
      encode: (format) => format,
    }),
  }),
  timeout: Param.optional(Param.number(`Seconds (max ${MAX_TIMEOUT})`)),
  offset: Param.optional(Param.integer("Characters to skip")),
}

const wholeText = (page: WebPage, text: string, notes: string): string => {
  if (text) return text + notes
  // The note on scripts already says why there is no text.
  return page.needsScripts ? notes.trimStart() : NO_TEXT_NOTE + notes
}

/** A text that, with its notes, does not fit the result. */
export interface LongText {
  readonly page: WebPage
  /** The page's text from the offset on. */
  readonly rest: string
  readonly notes: string
  readonly budget: Budget
}

/** The page from the offset on, or what `ifTooLong` makes of it. */
export const readPage = Effect.fn("readPage")(function* <E, R>(
  args: Param.Args<typeof parameters>,
  ifTooLong: (text: LongText) => Effect.Effect<string, E, R>,
) {
  const [pages, settings, { budget }] = yield* Effect.all([Pages, Settings, Call])
  const { format = "markdown", offset = 0 } = args
  const url = yield* parseUrl(args.url)
  const timeout = args.timeout || settings.fetchTimeout
  const held = offset > 0 ? yield* pages.held(url, format) : undefined
  const isHeld = held !== undefined && offset < held.text.length
  const page = isHeld ? held : yield* withTimeout(pages.read(url, format), url, timeout)
  const total = page.text.length
  if (offset > 0 && offset >= total) {
    const problem = `offset ${offset} is past the end: the content has ${total} characters.`
    return yield* new InvalidArguments({ problem: page.partial ? `${problem}\n\n${PARTIAL_NOTE}` : problem })
  }

  const rest = tail(page.text, total - offset)
  const hasChanged = offset > 0 && !isHeld && (yield* pages.hasChanged(url, format, page))
  const notes = pageNotes(page, url, hasChanged, budget)
  const fits = budget.less(notes).fits(rest)
  if (!isHeld) yield* pages.hold(url, format, fits ? undefined : page)
  return fits ? wholeText(page, rest, notes) : yield* ifTooLong({ page, rest, notes, budget })
})
