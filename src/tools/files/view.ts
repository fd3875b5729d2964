/** The `view` tool. */
import * as Effect from "effect/Effect"
import { pageLimits, pageReader } from "../../domain/files/page.ts"
import type { PageRequest } from "../../domain/files/pager.ts"
import * as Param from "../../domain/schema/param.ts"
import { BinaryFile } from "../../domain/text/encoding-errors.ts"
import type { Encoding } from "../../domain/text/load-encoding.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { filePath } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"
import { viewImage } from "./view-image.ts"

const DEFAULT_LINES = 2000

const viewEntry = Effect.fnUntraced(function* (entry: Entry, request: PageRequest, named: Encoding | undefined) {
  const reader = pageReader(request, entry.size, named)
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
  parameters: {
    file_path: filePath,
    offset: Param.optional(Param.integer("Lines to skip: 0 starts at line 1")),
    limit: Param.optional(Param.integer(`Most lines to show (${DEFAULT_LINES})`)),
    column: Param.optional(Param.integer("Characters to skip in each line, to read on in a cut one")),
    encoding: encodingLabel,
  },
  handler: ({ file_path, offset = 0, limit, column = 0, encoding }) =>
    Effect.gen(function* () {
      const { budget } = yield* Call
      const request = { offset, limit: limit || DEFAULT_LINES, column, ...pageLimits(budget) }
      const named = yield* namedEncoding(encoding)
      return yield* (yield* Workspace).inspect(file_path, (entry) => viewEntry(entry, request, named))
    }),
})
