/** The `encoding` argument, and the way from a file's bytes to text and back that damages nothing. */
import { isUtf8 } from "node:buffer"
import * as Effect from "effect/Effect"
import type { Revision } from "../../domain/edit/splice.ts"
import * as Param from "../../domain/schema/param.ts"
import { BINARY_SAMPLE_BYTES, isBinary } from "../../domain/text/binary.ts"
import { excerpt } from "../../domain/text/clip.ts"
import {
  encodingOf,
  type FileEncoding,
  fromUtf8,
  markLength,
  toUtf8,
  transcoder,
} from "../../domain/text/file-encoding.ts"
import { decodeAll, encodeRevision, type LegacyEncoding } from "../../domain/text/legacy-encoding.ts"
import { type Encoding, loadEncoding } from "../../domain/text/load-encoding.ts"
import { isPlainUtf8, isSafeInAnyEncoding } from "../../domain/text/unknown-encoding.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { runWork } from "../../services/run-work.ts"
import { BinaryNotText, CannotEncode, DamagedText, EncodingNeeded } from "./encoding-errors.ts"

export const encodingLabel: Param.Param<string | undefined> = Param.optional(
  Param.string("If not UTF-8: shift_jis, latin1, …"),
)

export const namedEncoding = (label: string | undefined): Effect.Effect<Encoding | undefined, InvalidArguments> =>
  Effect.gen(function* () {
    if (label === undefined) return undefined
    const encoding = yield* Effect.promise(() => loadEncoding(label))
    if (encoding) return encoding
    const examples = "utf-8, utf-16le, latin1, windows-1251, shift_jis, euc-jp, gbk, big5 or euc-kr"
    return yield* new InvalidArguments({
      problem: `encoding "${excerpt(label, 40)}" is not known. Give a WHATWG label, such as ${examples}`,
    })
  })

/** The encoding that a byte order mark states, or else the one that was named. A mark wins, as it does in grep. */
export const encodingToRead = (start: Buffer, named: Encoding | undefined): Encoding | undefined => {
  const marked = encodingOf(start)
  if (marked !== "utf-8") return marked
  return named && markLength(start) > 0 ? "utf-8" : named
}

/** UTF-16 without a mark is full of NULs, so it is text only when the caller names it, and it reads as text. */
export const isBinaryIn = (start: Buffer, encoding: Encoding | undefined): boolean => {
  if (!isBinary(start)) return false
  if (encoding !== "utf-16le" && encoding !== "utf-16be") return true
  const sample = start.subarray(0, BINARY_SAMPLE_BYTES)
  const text = transcoder(encoding)(sample)
  return !sample.includes(0) || text.includes("\ufffd") || isBinary(text)
}

/** A file that is open for changes. */
export interface TextFile {
  /** As UTF-8. In a file whose encoding is not known, the bytes as they are. */
  readonly text: Buffer
  /** False if some bytes could not be decoded. */
  readonly isValid: boolean
  /** What a result should say about the encoding. */
  readonly note: string | undefined
  /** The bytes to write for a revision of `text`. */
  readonly store: (revision: Revision) => Effect.Effect<Buffer, CannotEncode | EncodingNeeded>
}

export type TextError = BinaryNotText | CannotEncode | DamagedText | EncodingNeeded

const openLegacy = (path: string, stored: Buffer, encoding: LegacyEncoding): Effect.Effect<TextFile> =>
  Effect.map(runWork(decodeAll(stored, encoding)), (text) => ({
    text,
    isValid: !text.includes("\ufffd"),
    note: `The file is stored as ${encoding.name}. A diff shows its decoded text.`,
    store: (revision) =>
      Effect.flatMap(runWork(encodeRevision(stored, text, revision, encoding)), (result) =>
        "_tag" in result
          ? new CannotEncode({ path, encoding: encoding.name, problem: result })
          : Effect.succeed(result),
      ),
  }))

const openUtf16 = (path: string, stored: Buffer, encoding: FileEncoding): Effect.Effect<TextFile, DamagedText> => {
  const text = toUtf8(stored, encoding)
  if (!text) return new DamagedText({ path })
  const note = "The file stays UTF-16. A diff shows its decoded text."
  return Effect.succeed({ text, isValid: true, note, store: ({ bytes }) => Effect.succeed(fromUtf8(bytes, encoding)) })
}

/** With `isNamed`, the caller has said that the file is UTF-8, whatever else is in it. */
const openUtf8 = (path: string, stored: Buffer, isNamed: boolean): TextFile => {
  const isValid = isNamed ? isUtf8(stored) : isPlainUtf8(stored)
  return {
    text: stored,
    isValid,
    note: isValid ? undefined : "The file is not UTF-8. Its other bytes are kept, and a diff shows them as U+FFFD.",
    store: (revision) =>
      isValid || isNamed || isSafeInAnyEncoding(stored, revision)
        ? Effect.succeed(revision.bytes)
        : new EncodingNeeded({ path, change: "part" }),
  }
}

/** Every tool that changes a part of a file reads and stores it through this. */
export const openText = (
  path: string,
  stored: Buffer,
  named?: Encoding,
): Effect.Effect<TextFile, BinaryNotText | DamagedText> => {
  const encoding = encodingToRead(stored, named)
  if (isBinaryIn(stored, encoding)) return new BinaryNotText({ path })
  if (typeof encoding === "object") return openLegacy(path, stored, encoding)
  if (encoding === "utf-16le" || encoding === "utf-16be") return openUtf16(path, stored, encoding)
  return Effect.succeed(openUtf8(path, stored, encoding === "utf-8"))
}
