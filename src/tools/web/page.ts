/** What fetch and web_fetch share: their parameters, and the page from an offset on. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Param from "../../domain/schema/param.ts"
import { tail } from "../../domain/text/clip.ts"
import { FORMATS, type Format } from "../../domain/web/media.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Settings } from "../../services/settings.ts"
import { Pages } from "../../services/web.ts"
import { NO_TEXT, notesOn, PARTIAL } from "./notes.ts"
import { MAX_TIMEOUT, parseUrl, within } from "./request.ts"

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

const withNotes = (text: string, notes: string, isShell: boolean): string => {
  if (text) return text + notes
  // The note on a shell already says why there is no text.
  return isShell ? notes.trimStart() : NO_TEXT + notes
}

/** `whole` is the result when all of `rest` fits in one. */
export const readPage = Effect.fn("readPage")(function* (args: Param.Args<typeof parameters>) {
  const [pages, settings, { room }] = yield* Effect.all([Pages, Settings, Call])
  const { format = "markdown", offset = 0 } = args
  const url = yield* parseUrl(args.url)
  const timeout = args.timeout || settings.fetchTimeout
  const held = offset > 0 ? yield* pages.held(url, format) : undefined
  const isHeld = held !== undefined && offset < held.text.length
  const page = isHeld ? held : yield* within(url, timeout)(pages.read(url, format))
  const total = page.text.length
  if (offset > 0 && offset >= total) {
    const problem = `offset ${offset} is past the end: the content has ${total} characters.${page.partial ? `\n\n${PARTIAL}` : ""}`
    return yield* new InvalidArguments({ problem })
  }

  const rest = tail(page.text, total - offset)
  const hasChanged = offset > 0 && !isHeld && (yield* pages.hasChanged(url, format, page))
  const notes = notesOn(page, url, hasChanged, room)
  const fits = rest.length + notes.length <= room
  if (!isHeld) yield* pages.hold(url, format, fits ? undefined : page)
  return {
    page,
    rest,
    start: total - rest.length,
    notes,
    room,
    whole: fits ? withNotes(rest, notes, page.isShell) : undefined,
  }
})
