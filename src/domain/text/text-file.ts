/** The way from a file's bytes to text and back that damages nothing. Every tool that changes text goes through it. */
import { isUtf8 } from "node:buffer"
import type { Revision } from "../edit/splice.ts"
import { BINARY_SAMPLE_BYTES, isBinary, utf16Bom } from "./binary.ts"
import { type CannotEncode, TextRefused } from "./encoding-errors.ts"
import { bomLength, fromUtf8, toUtf8, transcodeAll, transcoder } from "./file-encoding.ts"
import { type Encoding, encodeRevision } from "./legacy-encoding.ts"
import { isPlainUtf8, isSafeInAnyEncoding } from "./unknown-encoding.ts"
import type { Work } from "./work.ts"

interface Decoded {
  /** As UTF-8. In a file whose encoding is not known, the bytes as they are. */
  readonly text: Buffer
  /** False if some bytes could not be decoded. */
  readonly isValid: boolean
}

export interface TextFile extends Decoded {
  readonly path: string
  readonly stored: Buffer
  /** Undefined if neither the caller nor a byte order mark names one. */
  readonly encoding: Encoding | undefined
}

export type TextError = TextRefused | CannotEncode

export const isUtf16 = (encoding: Encoding | undefined): encoding is "utf-16le" | "utf-16be" =>
  encoding === "utf-16le" || encoding === "utf-16be"

/** The encoding that a byte order mark states, or else the one that was named. A mark wins, as it does in grep. */
export const encodingToRead = (start: Buffer, named: Encoding | undefined): Encoding | undefined =>
  utf16Bom(start) ?? (named && bomLength(start) > 0 ? "utf-8" : named)

/** UTF-16 without a mark is full of NULs, so it is text only when the caller names it, and it reads as text. */
export const isBinaryIn = (start: Buffer, encoding: Encoding | undefined): boolean => {
  if (!isBinary(start)) return false
  if (!isUtf16(encoding)) return true
  const sample = start.subarray(0, BINARY_SAMPLE_BYTES)
  const text = transcoder(encoding)(sample)
  return !sample.includes(0) || text.includes("\ufffd") || isBinary(text)
}

export function* decode(stored: Buffer, encoding: Encoding | undefined): Work<Decoded> {
  if (encoding === undefined) return { text: stored, isValid: isPlainUtf8(stored) }
  if (encoding === "utf-8") return { text: stored, isValid: isUtf8(stored) }
  if (isUtf16(encoding)) {
    const text = toUtf8(stored, encoding)
    return { text: text ?? transcoder(encoding)(stored), isValid: text !== undefined }
  }
  const text = yield* transcodeAll(stored, encoding.transcoder())
  return { text, isValid: !text.includes("\ufffd") }
}

export function* openText(path: string, stored: Buffer, named?: Encoding): Work<TextFile | TextRefused> {
  const encoding = encodingToRead(stored, named)
  if (isBinaryIn(stored, encoding)) return new TextRefused({ path, reason: "binary" })
  const { text, isValid } = yield* decode(stored, encoding)
  if (isUtf16(encoding) && !isValid) return new TextRefused({ path, reason: "damaged" })
  return { path, stored, encoding, text, isValid }
}

/** The bytes to write for a revision of the file's text. Bytes outside the changes stay as they are. */
export function* storeText(file: TextFile, revision: Revision): Work<Buffer | TextError> {
  const { path, stored, encoding } = file
  if (typeof encoding === "object") return yield* encodeRevision(file, revision, encoding)
  if (encoding) return fromUtf8(revision.bytes, encoding)
  const isSafe = file.isValid || isSafeInAnyEncoding(stored, revision)
  return isSafe ? revision.bytes : new TextRefused({ path, reason: "editNeedsEncoding" })
}

/** What a result with a diff should say about the encoding. */
export const encodingNote = ({ encoding, isValid }: TextFile): string | undefined => {
  if (typeof encoding === "object") return `The file is stored as ${encoding.name}. A diff shows its decoded text.`
  if (isUtf16(encoding)) return "The file stays UTF-16. A diff shows its decoded text."
  return isValid ? undefined : "The file is not UTF-8. Its other bytes are kept, and a diff shows them as U+FFFD."
}
