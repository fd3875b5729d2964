/** What `write` stores and says, and when the old file forbids it. */
import { utf16Bom } from "../text/binary.ts"
import { countLines } from "../text/byte-lines.ts"
import { TextRefused } from "../text/encoding-errors.ts"
import { bomLength, encodingOf, fromUtf8 } from "../text/file-encoding.ts"
import { type Encoding, encodeText, nameOf } from "../text/legacy-encoding.ts"
import { decode, encodingToRead, isBinaryIn, isUtf16, type TextError } from "../text/text-file.ts"
import type { Work } from "../text/work.ts"
import { versionLine } from "./version.ts"

const BOM = "\ufeff"

interface WriteRequest {
  readonly path: string
  readonly text: string
  readonly encoding: Encoding | undefined
}

/** The content that is to be replaced, or as much of its start as could be read. */
export interface OldContent {
  readonly bytes: Buffer
  readonly isWhole: boolean
}

interface Written {
  readonly content: Buffer
  readonly summary: ReadonlyArray<string>
}

const store = (path: string, text: Buffer, encoding: Encoding, report: Array<string>): Written | TextError => {
  const content = typeof encoding === "string" ? fromUtf8(text, encoding) : encodeText(path, text.toString(), encoding)
  if (content instanceof Error) return content
  const encodingNotes = encoding === "utf-8" ? [] : [`[Stored as ${nameOf(encoding)}.]`]
  return { content, summary: [...report, ...encodingNotes, versionLine(content)] }
}

/** `lookalike` says how the name of another file differs, if it looks the same. */
export const createFile = ({ path, text, encoding }: WriteRequest, lookalike?: string): Written | TextError => {
  const utf8 = Buffer.from(text)
  const notes = lookalike ? [`[Another file's name looks the same: ${lookalike}.]`] : []
  return store(path, utf8, encoding ?? "utf-8", [`Created ${path} (${countLines(utf8)} lines)`, ...notes])
}

/** The text of `view` has neither of these, so a caller who writes it back may drop them by mistake. */
const lostFormatNotes = (before: Buffer, after: Buffer): Array<string> => {
  const lost = [
    bomLength(before) > bomLength(after) && "a byte order mark",
    before.includes("\r\n") && after.includes("\n") && !after.includes("\r\n") && "CRLF line endings",
  ].filter((name) => name !== false)
  return lost.length > 0 ? [`[The old file had ${lost.join(" and ")}; the new one does not. edit keeps them.]`] : []
}

/** UTF-8 or UTF-16 may be named only for the new content. Old text in UTF-16 has a NUL in each line ending. */
const isOnlyForNewContent = (old: Buffer, encoding: Encoding | undefined): boolean =>
  encoding === "utf-8" || (isUtf16(encoding) && !utf16Bom(old) && !old.includes(0))

export function* replaceFile(request: WriteRequest, { bytes, isWhole }: OldContent): Work<Written | TextError> {
  const { path, text } = request
  const oldEncoding = encodingToRead(bytes, request.encoding)
  if (isBinaryIn(bytes, oldEncoding)) return new TextRefused({ path, reason: "binary" })
  const old = yield* decode(bytes, isOnlyForNewContent(bytes, oldEncoding) ? undefined : oldEncoding)
  if (!old.isValid && !oldEncoding) return new TextRefused({ path, reason: "writeNeedsEncoding" })
  if (!old.isValid && text.includes("\ufffd")) return new TextRefused({ path, reason: "undecoded" })

  const encoding = request.encoding ?? encodingOf(bytes)
  // Without its mark, a UTF-16 file could not be read any more.
  const needsBom = utf16Bom(bytes) && isUtf16(encoding) && !text.startsWith(BOM)
  const utf8 = Buffer.from(needsBom ? BOM + text : text)
  const was = isWhole ? `was ${countLines(old.text)} lines, ` : ""
  const updated = `Updated ${path}: ${was}now ${countLines(utf8)} lines`
  return store(path, utf8, encoding, [updated, ...lostFormatNotes(old.text, utf8)])
}
