import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { pageReader, type ViewRequest } from "../../domain/files/page.ts"
import * as Param from "../../domain/schema/param.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { filePath } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"
import { asCells, rawJson, viewCells } from "./notebook.ts"
import { viewDocument, viewImage } from "./view-document.ts"

const DEFAULT_LINES = 2000

class BinaryFile extends Data.TaggedError("BinaryFile")<Pick<Entry, "path" | "size">> {
  override get message(): string {
    return `${this.path} is a binary file (${this.size} bytes). Inspect it with bash, for example with file or xxd. If it is UTF-16 without a byte order mark, pass encoding.`
  }
}

const parameters = {
  file_path: filePath,
  offset: Param.optional(Param.integer("Lines to skip: 0 starts at line 1")),
  limit: Param.optional(Param.integer(`Most lines to show (${DEFAULT_LINES})`)),
  column: Param.optional(Param.integer("Characters to skip in each line, to read on in a cut one")),
  page: Param.optional(Param.integer("Page of a PDF to start at")),
  encoding: encodingLabel,
  raw: rawJson,
}

const viewText = Effect.fnUntraced(function* (entry: Entry, request: ViewRequest, encoding: string | undefined) {
  const reader = pageReader(request, entry.size, yield* namedEncoding(encoding))
  yield* entry.scan(reader.push)
  return reader.finish()
})

/** Reads the file, and gives the rest of the work, which does not hold its lock. */
const viewEntry = Effect.fnUntraced(function* (entry: Entry, args: Param.Args<typeof parameters>) {
  const { offset = 0, limit, column = 0, encoding } = args
  const page = args.page || 1
  const { budget } = yield* Call
  const request = { offset, limit: limit || DEFAULT_LINES, column, budget }
  const cells = asCells(entry, args.raw) ? yield* viewCells(entry, request) : []
  const viewed = typeof cells === "string" ? cells : yield* viewText(entry, { ...request, notes: cells }, encoding)
  const isPdf = typeof viewed !== "string" && viewed.kind === "pdf"
  if (page > 1 && !isPdf)
    return yield* new InvalidArguments({ problem: `${entry.path} is not a PDF, so it has no pages. Use offset.` })
  if (typeof viewed === "string") return Effect.succeed(viewed)
  const binary = new BinaryFile({ path: entry.path, size: entry.size })
  if (viewed.kind === "binary") return yield* binary
  const file = { name: entry.path, bytes: yield* entry.read }
  if (viewed.kind === "image") return viewImage(file)
  return Effect.filterOrFail(viewDocument(file, request, page), Predicate.isString, () => binary)
})

export const view = defineTool({
  name: "view",
  description:
    "Read a text file of any size, a PDF or a .docx as numbered lines (N|text), or see a PNG, JPEG, GIF or WebP image. " +
    "The last line gives the Next offset if more remains, and the file's Version.",
  access: "read",
  parameters,
  handler: Effect.fnUntraced(function* (args) {
    const { inspect } = yield* Workspace
    const conversion = yield* inspect(args.file_path, (entry) => viewEntry(entry, args))
    return yield* conversion
  }),
})
