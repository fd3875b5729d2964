/** The work of `write`: what to store, what to say, and when the old file forbids it. */
import * as Effect from "effect/Effect"
import { unfinishedBytes } from "../../domain/files/pager.ts"
import { countLines } from "../../domain/text/byte-lines.ts"
import { encodingOf, fromUtf8, markLength, toUtf8, transcoder } from "../../domain/text/file-encoding.ts"
import { decodeAll, encodeText } from "../../domain/text/legacy-encoding.ts"
import { type Encoding, nameOf } from "../../domain/text/load-encoding.ts"
import { isPlainUtf8 } from "../../domain/text/unknown-encoding.ts"
import type { ToolFailure } from "../../mcp/tool.ts"
import type { FileError } from "../../services/file-errors.ts"
import type { Entry } from "../../services/files.ts"
import { runWork } from "../../services/run-work.ts"
import { type Outcome, versionLine } from "./change.ts"
import { encodingToRead, isBinaryIn } from "./encoding.ts"
import { BinaryNotText, CannotEncode, EncodingNeeded, UndecodedText } from "./encoding-errors.ts"

const MARK = "\ufeff"

/** The content that is to be replaced, or its start if it is too large. */
interface Old {
  readonly bytes: Buffer
  readonly isWhole: boolean
}

const startOf = (entry: Entry): Effect.Effect<Old, FileError> => {
  let bytes = Buffer.alloc(0)
  const keepFirst = (piece: Buffer): boolean => {
    bytes = Buffer.from(piece.subarray(0, piece.length - unfinishedBytes(piece)))
    return false
  }
  return Effect.map(entry.scan(keepFirst), () => ({ bytes, isWhole: false }))
}

/** Undefined for a file that may be written but not read, as some under /proc and /sys. */
const readOld = (entry: Entry): Effect.Effect<Old | undefined, FileError> =>
  Effect.map(entry.read, (bytes) => ({ bytes, isWhole: true })).pipe(
    Effect.catchTag("FileTooLarge", () => startOf(entry)),
    Effect.catchIf(
      (error) => error._tag === "FileSystemFailure" && ["EACCES", "EPERM", "EINVAL"].includes(error.code),
      () => Effect.succeed(undefined),
    ),
  )

const encode = (path: string, text: string, encoding: Encoding): Effect.Effect<Buffer, CannotEncode> => {
  if (typeof encoding === "string") return Effect.succeed(fromUtf8(Buffer.from(text), encoding))
  const result = encodeText(text, encoding)
  return "_tag" in result
    ? new CannotEncode({ path, encoding: encoding.name, problem: result })
    : Effect.succeed(result)
}

/** The old text as UTF-8, and whether all its bytes could be decoded. */
const decodeOld = (bytes: Buffer, encoding: Encoding): Effect.Effect<{ text: Buffer; isValid: boolean }> => {
  if (typeof encoding === "object")
    return Effect.map(runWork(decodeAll(bytes, encoding)), (text) => ({ text, isValid: !text.includes("\ufffd") }))
  const text = toUtf8(bytes, encoding)
  const isValid = encoding === "utf-8" ? isPlainUtf8(bytes) : text !== undefined
  return Effect.succeed({ text: text ?? transcoder(encoding)(bytes), isValid })
}

/** The text of `view` has neither of these, so a caller who writes it back may drop them by mistake. */
const lostTraitsNote = (old: Buffer, fresh: Buffer): Array<string> => {
  const lost = [
    markLength(old) > markLength(fresh) && "a byte order mark",
    old.includes("\r\n") && fresh.includes("\n") && !fresh.includes("\r\n") && "CRLF line endings",
  ].filter((trait) => trait !== false)
  return lost.length > 0 ? [`[The old file had ${lost.join(" and ")}; the new one does not. edit keeps them.]`] : []
}

const outcome = (entry: Entry, content: Buffer, encoding: Encoding, report: ReadonlyArray<string>): Outcome => ({
  changes: [{ _tag: "Write", entry, content }],
  summary: [...report, ...(encoding === "utf-8" ? [] : [`[Stored as ${nameOf(encoding)}.]`]), versionLine(content)],
})

/** Only a name with one of these can have a look-alike that is easy to miss. The others are spared the search. */
const MAY_HAVE_LOOKALIKE = /[ '"]|\P{ASCII}/u

const lookalikeNote = (entry: Entry): Effect.Effect<Array<string>> =>
  MAY_HAVE_LOOKALIKE.test(entry.path)
    ? Effect.match(entry.mustExist, {
        onSuccess: () => [],
        onFailure: (error) => {
          const difference = error._tag === "FileNotFound" ? error.lookalike : undefined
          return difference ? [`[Another file's name looks the same: ${difference}.]`] : []
        },
      })
    : Effect.succeed([])

export const planCreate = (entry: Entry, text: string, encoding: Encoding): Effect.Effect<Outcome, CannotEncode> =>
  Effect.gen(function* () {
    const content = yield* encode(entry.path, text, encoding)
    const created = `Created ${entry.path} (${countLines(Buffer.from(text))} lines)`
    return outcome(entry, content, encoding, [created, ...(yield* lookalikeNote(entry))])
  })

export const planReplace = (
  entry: Entry,
  given: string,
  named: Encoding | undefined,
): Effect.Effect<Outcome, ToolFailure> =>
  Effect.gen(function* () {
    const { path } = entry
    const { bytes, isWhole } = (yield* readOld(entry)) ?? { bytes: Buffer.alloc(0), isWhole: false }
    const oldEncoding = encodingToRead(bytes, named)
    if (isBinaryIn(bytes, oldEncoding)) return yield* new BinaryNotText({ path })
    // UTF-16 may be named only for the new content. Old text in UTF-16 has a NUL in each line ending.
    const isConverted = typeof oldEncoding === "string" && encodingOf(bytes) === "utf-8" && !bytes.includes(0)
    const old = yield* decodeOld(bytes, isConverted ? "utf-8" : (oldEncoding ?? "utf-8"))
    if (!old.isValid && !oldEncoding) return yield* new EncodingNeeded({ path, change: "whole" })
    if (!old.isValid && given.includes("\ufffd")) return yield* new UndecodedText({ path })

    const encoding = named ?? encodingOf(bytes)
    // Without its mark, a UTF-16 file could not be read any more.
    const keepsMark = encodingOf(bytes) !== "utf-8" && nameOf(encoding).startsWith("utf-16")
    const text = keepsMark && !given.startsWith(MARK) ? MARK + given : given
    const fresh = Buffer.from(text)
    const was = isWhole ? `was ${countLines(old.text)} lines, ` : ""
    const report = [`Updated ${path}: ${was}now ${countLines(fresh)} lines`, ...lostTraitsNote(old.text, fresh)]
    return outcome(entry, encoding === "utf-8" ? fresh : yield* encode(path, text, encoding), encoding, report)
  })
