import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { pageReader } from "../../domain/files/page.ts"
import { versionLine } from "../../domain/files/version.ts"
import * as Param from "../../domain/schema/param.ts"
import { type Content, defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { filePath } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"
import { asCells, rawJson, viewCells } from "./notebook.ts"

const DEFAULT_LINES = 2000
/** Model providers reject more: 5 MiB once encoded, and 8,000 pixels a side. */
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20
const MAX_IMAGE_SIDE = 8000

class BinaryFile extends Data.TaggedError("BinaryFile")<Pick<Entry, "path" | "size">> {
  override get message(): string {
    return `${this.path} is a binary file (${this.size} bytes). Inspect it with bash, for example with file or xxd. If it is UTF-16 without a byte order mark, pass encoding.`
  }
}

class ImageRefused extends Data.TaggedError("ImageRefused")<{
  readonly path: string
  readonly problem: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `cannot show the image ${this.path}: ${this.problem}. Convert or shrink a copy with bash, and view that.`
  }
}

const viewImage = Effect.fnUntraced(function* ({ path, size, read }: Entry, mimeType: string) {
  const refuse = (problem: string, cause?: unknown): ImageRefused => new ImageRefused({ path, problem, cause })
  if (size > MAX_IMAGE_BYTES)
    return yield* refuse(`it has ${size} bytes, and the limit is ${MAX_IMAGE_BYTES / 2 ** 20} MiB`)
  const bytes = yield* read
  const { imageSize } = yield* Effect.promise(() => import("image-size"))
  const measure = Effect.try({ try: () => imageSize(bytes), catch: (cause) => refuse("it is damaged", cause) })
  const { width, height } = yield* measure
  if (!(width > 0 && height > 0)) return yield* refuse("it is damaged")
  if (Math.max(width, height) > MAX_IMAGE_SIDE)
    return yield* refuse(`it is ${width}x${height} pixels, and the limit is ${MAX_IMAGE_SIDE} a side`)
  return [
    { type: "image", data: bytes.toString("base64"), mimeType },
    { type: "text", text: `[${path} | ${mimeType} | ${width}x${height} | ${versionLine(bytes)}]` },
  ] satisfies Array<Content>
})

const parameters = {
  file_path: filePath,
  offset: Param.optional(Param.integer("Lines to skip: 0 starts at line 1")),
  limit: Param.optional(Param.integer(`Most lines to show (${DEFAULT_LINES})`)),
  column: Param.optional(Param.integer("Characters to skip in each line, to read on in a cut one")),
  encoding: encodingLabel,
  raw: rawJson,
}

const viewEntry = Effect.fnUntraced(function* (entry: Entry, args: Param.Args<typeof parameters>) {
  const { offset = 0, limit, column = 0, encoding } = args
  const { budget } = yield* Call
  const request = { offset, limit: limit || DEFAULT_LINES, column, budget }
  const cells = asCells(entry, args.raw) ? yield* viewCells(entry, request) : []
  if (typeof cells === "string") return cells
  const reader = pageReader({ ...request, notes: cells }, entry.size, yield* namedEncoding(encoding))
  yield* entry.scan(reader.push)
  const viewed = reader.finish()
  if (typeof viewed === "string") return viewed
  return yield* viewed.imageType
    ? viewImage(entry, viewed.imageType)
    : new BinaryFile({ path: entry.path, size: entry.size })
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
