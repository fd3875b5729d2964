import * as Effect from "effect/Effect"
import { type PageRequest, Pager } from "../../domain/files/pager.ts"
import { versioner } from "../../domain/files/version.ts"
import * as Param from "../../domain/schema/param.ts"
import { imageType, transcoder } from "../../domain/text/file-encoding.ts"
import type { Transcoder } from "../../domain/text/legacy-encoding.ts"
import { type Encoding, nameOf } from "../../domain/text/load-encoding.ts"
import { defineTool, type ToolFailure, type ToolOutput } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { filePath } from "./change.ts"
import { encodingLabel, encodingToRead, isBinaryIn, namedEncoding } from "./encoding.ts"
import { BinaryFile } from "./errors.ts"
import { viewImage } from "./view-image.ts"

const DEFAULT_LINES = 2000
const LINE_WIDTH = 2000
/** A larger file is read only as far as the page. */
const MAX_READ_THROUGH = 16 * 2 ** 20
/** Room for the notes and the last line, and for a line's number and the notice of its cut. */
const CLOSING_ROOM = 350
const ROW_ROOM = 100

/** What the rows do not show, and a caller who writes the file anew must know. */
const traitsNote = ({ hasCrlf, hasLf, hasMark }: Pager, encoding: Encoding | undefined): string | false => {
  const traits = [
    hasCrlf && (hasLf ? "both CRLF and LF line endings" : "CRLF line endings"),
    hasMark && `a byte order mark (BOM) of ${nameOf(encoding ?? "utf-8").toUpperCase()}`,
  ].filter(Boolean)
  return traits.length > 0 && `[The file has ${traits.join(" and ")}.]`
}

const undecodedNote = ({ wellFormed, rows }: Pager, encoding: Encoding | undefined): string | false => {
  if (!wellFormed)
    return "[The file is not UTF-8: other bytes show as U+FFFD. Pass its encoding, such as shift_jis or latin1.]"
  const isDecoded = encoding !== undefined && encoding !== "utf-8"
  const hasUndecoded = isDecoded && rows.some((row) => row.includes("\ufffd"))
  return hasUndecoded && `[Bytes that are not valid ${nameOf(encoding)} show as U+FFFD.]`
}

const render = (
  pager: Pager,
  { offset, column }: PageRequest,
  encoding: Encoding | undefined,
  version: string | undefined,
): string => {
  const { rows, total, more } = pager
  const last = offset + rows.length
  const facts = [
    version !== undefined && `Total lines: ${total}`,
    `Showing: ${rows.length > 0 ? `${offset + 1}-${last}` : "0-0"}`,
    more && `Next offset: ${last}`,
    version !== undefined && `Version: ${version}`,
  ]
  const closing = [
    rows.length === 0 && (total === 0 ? "(empty file)" : `(empty: offset ${offset} is beyond the end of the file)`),
    column > 0 && `[Each line is shown from column ${column}.]`,
    undecodedNote(pager, encoding),
    traitsNote(pager, encoding),
    `[${facts.filter(Boolean).join(" | ")}]`,
  ]
  return [...rows, ...closing.filter(Boolean)].join("\n")
}

/** What to give for a file that is not text, judged by its first piece. */
const viewNonText = (
  entry: Entry,
  start: Buffer,
  encoding: Encoding | undefined,
): Effect.Effect<ToolOutput, ToolFailure> | undefined => {
  const mimeType = imageType(start)
  if (mimeType) return viewImage(entry, mimeType)
  return isBinaryIn(start, encoding) ? Effect.fail(new BinaryFile({ path: entry.path, size: entry.size })) : undefined
}

const viewEntry = (
  entry: Entry,
  request: PageRequest,
  named: Encoding | undefined,
): Effect.Effect<ToolOutput, ToolFailure> =>
  Effect.gen(function* () {
    const pager = new Pager(request)
    const version = versioner()
    let encoding: Encoding | undefined
    let transcode: Transcoder | undefined
    let instead: Effect.Effect<ToolOutput, ToolFailure> | undefined
    let read = 0
    let stopped = false
    yield* entry.scan((piece) => {
      if (!transcode) {
        encoding = encodingToRead(piece, named)
        instead = viewNonText(entry, piece, encoding)
        if (instead) return false
        transcode = typeof encoding === "object" ? encoding.transcoder() : transcoder(encoding ?? "utf-8")
      }
      pager.push(transcode(piece))
      version.update(piece)
      read += piece.length
      stopped = pager.more && Math.max(entry.size, read) > MAX_READ_THROUGH
      return !stopped
    })
    if (instead) return yield* instead
    if (stopped) return render(pager, request, encoding, undefined)
    if (transcode) pager.push(transcode())
    pager.end()
    return render(pager, request, encoding, version.digest())
  })

export const view = defineTool({
  name: "view",
  description:
    "Read a text file of any size as numbered lines (N|text), or see a PNG, JPEG, GIF or WebP image. " +
    "The last line gives the Next offset if more remains, and the file's Version.",
  access: "read",
  parameters: {
    file_path: filePath,
    offset: Param.optional(Param.integer("Lines to skip: 0 starts at line 1")),
    limit: Param.optional(Param.integer(`Most lines to show (${DEFAULT_LINES})`)),
    column: Param.optional(Param.integer("Characters to skip in each line, to read on in a cut one")),
    encoding: encodingLabel,
  },
  handler: ({ file_path, offset = 0, limit, column = 0, encoding }) =>
    Effect.gen(function* () {
      const room = (yield* Call).room - CLOSING_ROOM
      const width = Math.max(2, Math.min(LINE_WIDTH, room - ROW_ROOM))
      const request = { offset, limit: limit || DEFAULT_LINES, column, width, room }
      const named = yield* namedEncoding(encoding)
      return yield* (yield* Workspace).inspect(file_path, (entry) => viewEntry(entry, request, named))
    }),
})
