/** What a file's first bytes say about it, and conversion between UTF-8 and UTF-16. BOM is the byte order mark. */
import { isUtf8 } from "node:buffer"
import { isBinary, utf16Bom } from "./binary.ts"
import type { Work } from "./work.ts"

export type FileEncoding = "utf-8" | "utf-16le" | "utf-16be"

export const encodingOf = (start: Uint8Array): FileEncoding => utf16Bom(start) ?? "utf-8"

/** The length of a UTF-8 byte order mark at the start, or 0. */
export const bomLength = (bytes: Buffer): number =>
  bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0

/** The first bytes of PNG, JPEG, GIF and WebP files. */
const IMAGE_SIGNATURE = /^(89504e470d0a1a0a|ffd8ff|474946383[79]61|52494646.{8}57454250)/

export const isImage = (start: Buffer): boolean =>
  // A text may begin with the letters of a signature.
  IMAGE_SIGNATURE.test(start.toString("hex", 0, 12)) && (isBinary(start) || !isUtf8(start.subarray(0, 16)))

/** Turns pieces of a file into UTF-8, with its BOM. Called without a piece, it gives what was held back. */
export type Transcoder = (piece?: Buffer) => Buffer

export const transcoderWith =
  (decoder: Pick<InstanceType<typeof TextDecoder>, "decode">): Transcoder =>
  (piece) =>
    Buffer.from(decoder.decode(piece, { stream: piece !== undefined }))

export const transcoder = (encoding: FileEncoding): Transcoder =>
  encoding === "utf-8"
    ? (piece) => piece ?? Buffer.alloc(0)
    : transcoderWith(new TextDecoder(encoding, { ignoreBOM: true }))

/** How much is converted between two pauses. */
export const PIECE_BYTES: number = 2 ** 18

export function* transcodeAll(bytes: Buffer, transcode: Transcoder): Work<Buffer> {
  const pieces: Array<Buffer> = []
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    pieces.push(transcode(bytes.subarray(at, at + PIECE_BYTES)))
    yield
  }
  return Buffer.concat([...pieces, transcode()])
}

export const fromUtf8 = (bytes: Buffer, encoding: FileEncoding): Buffer => {
  if (encoding === "utf-8") return bytes
  const wide = Buffer.from(bytes.toString(), "utf16le")
  return encoding === "utf-16be" ? wide.swap16() : wide
}

/** Undefined if converting back would not give the same bytes. Text that is not UTF-16 is left as it is. */
export const toUtf8 = (bytes: Buffer, encoding: FileEncoding): Buffer | undefined => {
  if (encoding === "utf-8") return bytes
  if (bytes.length % 2) return undefined
  const text = (encoding === "utf-16be" ? Buffer.from(bytes).swap16() : bytes).toString("utf16le")
  return text.isWellFormed() ? Buffer.from(text) : undefined
}
