/** What `view` gives for an image. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { versionLine } from "../../domain/files/version.ts"
import type { Content } from "../../mcp/tool.ts"
import type { Entry, FileError } from "../../services/files.ts"

/** Model providers reject more: 5 MiB once encoded, and 8,000 pixels a side. */
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20
const MAX_IMAGE_SIDE = 8000

class ImageRefused extends Data.TaggedError("ImageRefused")<{
  readonly path: string
  readonly problem: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `cannot show the image ${this.path}: ${this.problem}. Convert or shrink a copy with bash, and view that.`
  }
}

export const viewImage = Effect.fnUntraced(function* (
  { path, size, read }: Entry,
  mimeType: string,
): Effect.fn.Return<ReadonlyArray<Content>, FileError | ImageRefused> {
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
  ]
})
