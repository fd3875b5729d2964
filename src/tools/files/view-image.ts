import * as Effect from "effect/Effect"
import type { Content } from "../../mcp/tool.ts"
import type { FileError } from "../../services/file-errors.ts"
import type { Entry } from "../../services/files.ts"
import { versionLine } from "./change.ts"
import { ImageRefused } from "./errors.ts"

/** Model providers reject more: 5 MiB once encoded, and 8,000 pixels a side. */
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20
const MAX_IMAGE_SIDE = 8000

export const viewImage = (
  entry: Entry,
  mimeType: string,
): Effect.Effect<ReadonlyArray<Content>, FileError | ImageRefused> =>
  Effect.gen(function* () {
    const refuse = (problem: string): ImageRefused => new ImageRefused({ path: entry.path, problem })
    if (entry.size > MAX_IMAGE_BYTES)
      return yield* refuse(`it has ${entry.size} bytes, and the limit is ${MAX_IMAGE_BYTES / 2 ** 20} MiB`)
    const bytes = yield* entry.read
    const { imageSize } = yield* Effect.promise(() => import("image-size"))
    const { width, height } = yield* Effect.try({ try: () => imageSize(bytes), catch: () => refuse("it is damaged") })
    if (!(width > 0 && height > 0)) return yield* refuse("it is damaged")
    if (Math.max(width, height) > MAX_IMAGE_SIDE)
      return yield* refuse(`it is ${width}x${height} pixels, and the limit is ${MAX_IMAGE_SIDE} a side`)
    return [
      { type: "image", data: bytes.toString("base64"), mimeType },
      { type: "text", text: `[${entry.path} | ${mimeType} | ${width}x${height} | ${versionLine(bytes)}]` },
    ]
  })
