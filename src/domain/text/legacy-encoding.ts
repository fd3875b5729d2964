/** The encodings of the WHATWG standard other than UTF-8 and UTF-16, such as Shift_JIS and windows-1252. */
import { type Changed, type Revision, splice } from "../edit/splice.ts"
import { isInsideCharacter } from "./byte-lines.ts"
import { CannotEncode } from "./encoding-errors.ts"
import { type FileEncoding, PIECE_BYTES, type Transcoder, transcodeAll, transcoderWith } from "./file-encoding.ts"
import type { Work } from "./work.ts"

interface LegacyEncoding {
  /** The standard's name for it, in lower case. */
  readonly name: string
  /** Bytes that are not valid become U+FFFD. */
  readonly transcoder: () => Transcoder
  /** Undefined unless the bytes would be read back as this very text. */
  readonly encode: (text: string) => Buffer | undefined
}

export type Encoding = FileEncoding | LegacyEncoding

const MULTI_BYTE = new Set(["big5", "euc-jp", "euc-kr", "gb18030", "gbk", "iso-2022-jp", "shift_jis"])

export const nameOf = (encoding: Encoding): string => (typeof encoding === "string" ? encoding : encoding.name)

const loadEncoder = async (name: string): Promise<(text: string) => Uint8Array> =>
  MULTI_BYTE.has(name)
    ? (await import("@exodus/bytes/multi-byte.js")).createMultibyteEncoder(name)
    : (await import("@exodus/bytes/single-byte.js")).createSinglebyteEncoder(name)

/** Undefined if the label names no encoding that text can be stored in. The library loads on first use. */
export const loadEncoding = async (label: string): Promise<Encoding | undefined> => {
  const { normalizeEncoding, TextDecoder } = await import("@exodus/bytes/encoding.js")
  const name = normalizeEncoding(label)
  if (name === null || name === "replacement") return undefined
  if (name === "utf-8" || name === "utf-16le" || name === "utf-16be") return name
  const encoder = await loadEncoder(name)
  const checker = new TextDecoder(name)
  return {
    name,
    transcoder: () => transcoderWith(new TextDecoder(name)),
    encode: (text) => {
      try {
        const bytes = encoder(text)
        // The standard has some characters stored as others, such as ¥ as \ in Shift_JIS.
        return checker.decode(bytes) === text ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : undefined
      } catch {
        return undefined
      }
    },
  }
}

export const encodeText = (path: string, text: string, { name, encode }: LegacyEncoding): Buffer | CannotEncode =>
  encode(text) ?? new CannotEncode({ path, encoding: name, character: [...new Set(text)].find((one) => !encode(one)) })

/** Leaves out the characters at both ends that the change keeps. */
const narrow = (old: Buffer, updated: Buffer, change: Changed): Changed => {
  let { oldStart, oldEnd, newStart, newEnd } = change
  const canShrink = (): boolean => oldStart < oldEnd && newStart < newEnd
  while (canShrink() && old[oldStart] === updated[newStart]) [oldStart, newStart] = [oldStart + 1, newStart + 1]
  while (isInsideCharacter(old, oldStart)) [oldStart, newStart] = [oldStart - 1, newStart - 1]
  while (canShrink() && old[oldEnd - 1] === updated[newEnd - 1]) [oldEnd, newEnd] = [oldEnd - 1, newEnd - 1]
  while (isInsideCharacter(old, oldEnd)) [oldEnd, newEnd] = [oldEnd + 1, newEnd + 1]
  return { oldStart, oldEnd, newStart, newEnd }
}

/** Turns offsets in the decoded text, which must not decrease, into offsets in the stored bytes. */
const storedOffsets = (stored: Buffer, encoding: LegacyEncoding): ((offset: number) => Work<number>) => {
  const transcode = encoding.transcoder()
  let read = 0
  let decoded = 0
  return function* (offset) {
    while (decoded < offset && read < stored.length) {
      // A byte gives at most three bytes of UTF-8, and the decoder holds back at most three. So this stops short.
      const safeStep = Math.floor((offset - decoded) / 3) - 3
      const piece = stored.subarray(read, read + Math.min(PIECE_BYTES, Math.max(1, safeStep)))
      decoded += transcode(piece).length
      read += piece.length
      if (piece.length === PIECE_BYTES) yield
    }
    // A broken character comes out only together with the ASCII byte after it.
    return read - Math.max(0, decoded - offset)
  }
}

const sharesNonAscii = (a: string, b: string): boolean => {
  const characters = new Set(a)
  return [...new Set(b)].some((character) => character > "\x7f" && characters.has(character))
}

/** The bytes to store for a revision of `old`, which is `stored` decoded. Only the changed ranges are encoded. */
export function* encodeRevision(
  { path, stored, text: old }: { readonly path: string; readonly stored: Buffer; readonly text: Buffer },
  revision: Revision,
  encoding: LegacyEncoding,
): Work<Buffer | CannotEncode> {
  // In ISO-2022-JP the meaning of a byte depends on those before it, so a range cannot always be encoded alone.
  const encodesWhole = encoding.name === "iso-2022-jp" && encoding.encode(old.toString())?.equals(stored)
  if (encodesWhole) return encodeText(path, revision.bytes.toString(), encoding)
  const toStored = storedOffsets(stored, encoding)
  const spans: Array<{ start: number; end: number; insert: Buffer }> = []
  for (const change of revision.changed) {
    const { oldStart, oldEnd, newStart, newEnd } = narrow(old, revision.bytes, change)
    const oldText = old.toString("utf8", oldStart, oldEnd)
    const newText = revision.bytes.toString("utf8", newStart, newEnd)
    const insert = encodeText(path, newText, encoding)
    if (insert instanceof Error) return insert
    const span = { start: yield* toStored(oldStart), end: yield* toStored(oldEnd) }
    // Some characters have two codes. One that is kept in the middle of a change must not get the other.
    const keepsItsCodes = (): boolean =>
      encoding.encode(oldText)?.equals(stored.subarray(span.start, span.end)) === true
    if (sharesNonAscii(oldText, newText) && !keepsItsCodes()) return new CannotEncode({ path, encoding: encoding.name })
    spans.push({ ...span, insert })
    yield
  }
  const spliced = yield* splice(stored, spans, ({ insert }) => insert, Infinity)
  // New bytes may join a broken character before them, so the result is read back.
  const readBack = spliced && (yield* transcodeAll(spliced.bytes, encoding.transcoder()))
  return spliced && readBack?.equals(revision.bytes)
    ? spliced.bytes
    : new CannotEncode({ path, encoding: encoding.name })
}
