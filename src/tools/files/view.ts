import * as Effect from "effect/Effect"
import * as Param from "../../mcp/param.ts"
import { defineTool, type ToolFailure, type ToolOutput } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { type Entry, Workspace } from "../../services/workspace.ts"
import { encodingOf, imageType, isBinary, transcoder } from "../../text/file-encoding.ts"
import { type PageRequest, Pager } from "../../text/pager.ts"
import { versioner } from "../../text/version.ts"
import { filePath } from "./change.ts"
import { BinaryFile } from "./errors.ts"
import { viewImage } from "./view-image.ts"

const DEFAULT_LINES = 2000
const LINE_WIDTH = 2000
/** A larger file is read only as far as the page. */
const MAX_READ_THROUGH = 16 * 2 ** 20
/** Room for the notes and the last line, and for a line's number and the notice of its cut. */
const CLOSING_ROOM = 250
const ROW_ROOM = 100

const render = (pager: Pager, { offset, column }: PageRequest, version: string | undefined): string => {
  const { rows, total, more, wellFormed } = pager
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
    !wellFormed && "[The file is not UTF-8: other bytes show as U+FFFD.]",
    `[${facts.filter(Boolean).join(" | ")}]`,
  ]
  return [...rows, ...closing.filter(Boolean)].join("\n")
}

const viewEntry = (entry: Entry, request: PageRequest): Effect.Effect<ToolOutput, ToolFailure> =>
  Effect.gen(function* () {
    const pager = new Pager(request)
    const version = versioner()
    let transcode: ReturnType<typeof transcoder> | undefined
    let instead: Effect.Effect<ToolOutput, ToolFailure> | undefined
    let read = 0
    let stopped = false
    yield* entry.scan((piece) => {
      const mimeType = transcode ? undefined : imageType(piece)
      if (mimeType || (!transcode && isBinary(piece))) {
        instead = mimeType
          ? viewImage(entry, mimeType)
          : Effect.fail(new BinaryFile({ path: entry.path, size: entry.size }))
        return false
      }
      transcode ??= transcoder(encodingOf(piece))
      pager.push(transcode(piece))
      version.update(piece)
      read += piece.length
      stopped = pager.more && Math.max(entry.size, read) > MAX_READ_THROUGH
      return !stopped
    })
    if (instead) return yield* instead
    if (stopped) return render(pager, request, undefined)
    if (transcode) pager.push(transcode())
    pager.end()
    return render(pager, request, version.digest())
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
  },
  handler: ({ file_path, offset = 0, limit, column = 0 }) =>
    Effect.gen(function* () {
      const room = (yield* Call).room - CLOSING_ROOM
      const width = Math.max(2, Math.min(LINE_WIDTH, room - ROW_ROOM))
      const request = { offset, limit: limit || DEFAULT_LINES, column, width, room }
      return yield* (yield* Workspace).inspect(file_path, (entry) => viewEntry(entry, request))
    }),
})
