/** Checks and scales images with sharp, which works in threads of its own. */
import sharp, { type Sharp } from "sharp"
import { decodingProblem, fitsModel, MAX_IMAGE_BYTES, type Picture, scaledSize } from "../domain/documents/picture.ts"
import { trimMemory } from "./trim-memory.ts"

const SECONDS = 20

// The cache would keep decoded images in memory, and none is used twice.
sharp.cache(false)

const explain = (cause: Error): never => {
  const isTimeout = cause.message.startsWith("timeout")
  throw new Error(isTimeout ? `it takes more than ${SECONDS} s to decode` : "it is damaged", { cause })
}

const convert = async (bytes: Uint8Array): Promise<Picture> => {
  // Many good photos have faults that are only warnings. The limit on pixels is checked below, with a better message.
  const open = (): Sharp =>
    sharp(bytes, { failOn: "error", limitInputPixels: false, autoOrient: true }).timeout({ seconds: SECONDS })
  const metadata = await open().metadata().catch(explain)
  const { format, autoOrient: size, pages: frames = 1 } = metadata
  const problem = decodingProblem({
    ...metadata,
    bytesPerPixel: metadata.channels * (metadata.depth === "ushort" ? 2 : 1),
    isReadByRow: (format === "png" || format === "jpeg") && !metadata.isProgressive,
  })
  if (problem) throw new RangeError(problem)

  if (fitsModel(size, bytes.length)) {
    // A provider rejects the whole conversation for one damaged image, and only decoding finds the damage.
    await open().resize(8, 8, { fit: "fill" }).raw().toBuffer().catch(explain)
    return { ...size, bytes, mimeType: `image/${format}` }
  }

  const scaled = scaledSize(size)
  const copy = { ...scaled, original: { ...size, frames } }
  const resized = (): Sharp => open().resize({ ...scaled, fit: "fill" })
  // PNG keeps text and lines sharp.
  const png = format === "jpeg" ? undefined : await resized().png().toBuffer().catch(explain)
  if (png && png.length <= MAX_IMAGE_BYTES) return { ...copy, bytes: png, mimeType: "image/png" }
  const jpeg = await resized().flatten({ background: "white" }).jpeg().toBuffer().catch(explain)
  return { ...copy, bytes: jpeg, mimeType: "image/jpeg" }
}

/** Rejects with an error whose message is for the caller. */
export const toPicture = (bytes: Uint8Array): Promise<Picture> => convert(bytes).finally(trimMemory)
