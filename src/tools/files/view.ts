import * as Effect from "effect/Effect"
import { pageReader } from "../../domain/files/page.ts"
import * as Param from "../../domain/schema/param.ts"
import { BinaryFile } from "../../domain/text/encoding-errors.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { filePath } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"
import { viewImage } from "./view-image.ts"

const DEFAULT_LINES = 2000

const parameters = {
  file_path: filePath,
  offset: Param.optional(Param.integer("Lines to skip: 0 starts at line 1")),
  limit: Param.optional(Param.integer(`Most lines to show (${DEFAULT_LINES})`)),
  column: Param.optional(Param.integer("Characters to skip in each line, to read on in a cut one")),
  encoding: encodingLabel,
}

const viewEntry = Effect.fnUntraced(function* (entry: Entry, args: Param.Args<typeof parameters>) {
  const { offset = 0, limit, column = 0, encoding } = args
  const { budget } = yield* Call
  const request = { offset, limit: limit || DEFAULT_LINES, column, budget }
  const reader = pageReader(request, entry.size, yield* namedEncoding(encoding))
  yield* entry.scan(reader.push)
  const viewed = reader.finish()
  if (viewed._tag === "Binary") return yield* new BinaryFile({ path: entry.path, size: entry.size })
  return viewed._tag === "Image" ? yield* viewImage(entry, viewed.mimeType) : viewed.text
})

export const view = defineTool({
  name: "view",
  description:
    "Read a text file of any size as numbered lines (N|text), or see a PNG, JPEG, GIF or WebP image. " +
    "The last line gives the Next offset if more remains, and the file's Version.",
  access: "read",
  parameters,
  handler: (args) =>
    Effect.flatMap(Workspace, ({ inspect }) => inspect(args.file_path, (entry) => viewEntry(entry, args))),
})
