/** Edits that count UTF-16 units of decoded text, carried out on the bytes so that all others stay as they are. */
import { isUtf8 } from "node:buffer"
import { type Revision, splice } from "../edit/splice.ts"
import { bomLength } from "../text/file-encoding.ts"
import type { Work } from "../text/work.ts"

export interface TextEdit {
  readonly start: number
  readonly end: number
  readonly text: string
}

/** Where each line begins, as the language server protocol counts lines. */
const lineStarts = (text: string): ReadonlyArray<number> => [
  0,
  ...Array.from(text.matchAll(/\r\n|\r|\n/g), (match) => match.index + match[0].length),
]

/** Turns positions, which count from 0, into offsets. One past its line's end means that end. */
export const offsetsIn = (text: string): ((position: { line: number; character: number }) => number) => {
  const starts = lineStarts(text)
  return ({ line, character }) => {
    const next = starts[line + 1]
    const end = next === undefined ? text.length : next - (text.startsWith("\r\n", next - 2) ? 2 : 1)
    return Math.min((starts[line] ?? end) + character, end)
  }
}

/** Turns offsets into positions. */
export const positionsIn = (text: string): ((offset: number) => { line: number; character: number }) => {
  const starts = lineStarts(text)
  return (offset) => {
    const line = starts.findLastIndex((start) => start <= offset)
    return { line, character: offset - (starts[line] ?? 0) }
  }
}

/** The text after the edits, and the edits that would turn it back. The edits are in order and do not overlap. */
export const previewEdits = (
  text: string,
  edits: ReadonlyArray<TextEdit>,
): { readonly edited: string; readonly undo: ReadonlyArray<TextEdit> } => {
  let edited = ""
  let copied = 0
  const undo = edits.map((edit) => {
    edited += text.slice(copied, edit.start) + edit.text
    copied = edit.end
    return { start: edited.length - edit.text.length, end: edited.length, text: text.slice(edit.start, edit.end) }
  })
  return { edited: edited + text.slice(copied), undo }
}

export const decodedText = (bytes: Buffer): string => bytes.toString("utf8", bomLength(bytes))

/** Turns offsets in the decoded text into offsets in the bytes. Each call must be for the same offset or a later one. */
const byteOffsets = (bytes: Buffer): ((offset: number) => number) => {
  const text = decodedText(bytes)
  let [unit, byte] = [0, bomLength(bytes)]
  // The decoder gives one U+FFFD for up to three invalid bytes.
  const replacedBytes = (): number => [3, 2].find((size) => bytes.toString("utf8", byte, byte + size) === "\uFFFD") ?? 1
  const valid = isUtf8(bytes)
  return (offset) => {
    const passed = text.slice(unit, offset)
    const pieces = valid ? [passed] : passed.split("\uFFFD")
    for (const [index, piece] of pieces.entries()) {
      if (index > 0) byte += Math.min(replacedBytes(), bytes.length - byte)
      byte += Buffer.byteLength(piece)
    }
    unit = offset
    return byte
  }
}

/** The edits are in order and do not overlap. Their line ends become the file's. Undefined past `maxBytes`. */
export function* applyTextEdits(
  bytes: Buffer,
  edits: ReadonlyArray<TextEdit>,
  maxBytes: number,
): Work<Revision | undefined> {
  const toByte = byteOffsets(bytes)
  const lineEnd = bytes[bytes.indexOf("\n") - 1] === "\r".charCodeAt(0) ? "\r\n" : "\n"
  const inserts = new Map(
    edits.map(({ start, end, text }) => [{ start: toByte(start), end: toByte(end) }, text.replace(/\r?\n/g, lineEnd)]),
  )
  return yield* splice(bytes, [...inserts.keys()], (span) => Buffer.from(inserts.get(span) ?? ""), maxBytes)
}
