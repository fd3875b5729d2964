/** Finds text in a file's bytes without decoding them: exactly, or as whole lines whose outer white space differs. */
import { afterBlanks, beforeBlanks, beforeEnding, CR, LF, lineEnd, lineStart, trimBlanks } from "../text/byte-lines.ts"
import { bomLength } from "../text/file-encoding.ts"
import type { Work } from "../text/work.ts"

export interface Span {
  readonly start: number
  readonly end: number
}

/** Undefined if the search was given up, since the text and the file repeat themselves too much. */
type Found = ReadonlyArray<Span> | undefined

const ANCHOR_BYTES = 200
/** Costs are in bytes compared. A candidate costs as much as this, before any comparison. */
const CANDIDATE_COST = 32
const SLICE_COST = 2 ** 18
const MAX_COST = 2 ** 28

/** Checks the place where the anchor was found, and says where to look next if it is no match. */
type Check = (at: number) => { readonly span?: Span; readonly cost: number; readonly next: number }

/** `anchor` is bytes that every match holds, which native code finds quickly. */
function* search(bytes: Buffer, anchor: Buffer, check: Check, limit: number, overlap: boolean): Work<Found> {
  const spans: Array<Span> = []
  let spent = 0
  let nextPause = SLICE_COST
  let minStart = 0
  for (let at = bytes.indexOf(anchor); at !== -1 && spans.length < limit; ) {
    const { span, cost, next } = check(at)
    if (span && span.start >= minStart) {
      spans.push(span)
      minStart = overlap ? span.start + 1 : span.end
    }
    spent += cost + CANDIDATE_COST
    if (spent > MAX_COST) return undefined
    if (spent > nextPause) {
      nextPause = spent + SLICE_COST
      yield
    }
    at = bytes.indexOf(anchor, Math.max(next, minStart))
  }
  return spans
}

/** The line likeliest to be rare in the file: the longest of those that the text repeats least. */
const anchorLine = (lines: ReadonlyArray<string>): number => {
  const repeats = new Map<string, number>()
  for (const line of lines) repeats.set(line, (repeats.get(line) ?? 0) + 1)
  // A line of spaces counts a little, and an empty one not at all.
  const lengthOf = (line: string): number => (line === "" ? 0 : Math.min(line.trim().length + 1, 40))
  const scores = lines.map((line) => lengthOf(line) / (repeats.get(line) ?? 1))
  return scores.reduce((best, value, index) => (value > (scores[best] ?? 0) ? index : best), 0)
}

/** Up to `limit` places that hold the text, in which LF also matches CRLF. */
export const findExact = (bytes: Buffer, text: string, limit: number, overlap: boolean): Work<Found> => {
  const needle = Buffer.from(text)
  const lines = text.split("\n")
  const index = anchorLine(lines)
  // A text of only line feeds is anchored at the first of them.
  const line = lines[index] || "\n"
  const anchorAt = lines[index] && index > 0 ? Buffer.byteLength(lines.slice(0, index).join("\n")) + 1 : 0
  const anchor = needle.subarray(anchorAt, anchorAt + Math.min(ANCHOR_BYTES, Buffer.byteLength(line)))
  /** Whether byte `i` of the text is a line feed that may stand for CRLF. */
  const mayBeCrlf = (i: number): boolean => needle[i] === LF && needle[i - 1] !== CR
  const check: Check = (at) => {
    const next = at + 1
    // Compares forwards from the anchor, and then backwards.
    let end = at
    for (let i = anchorAt; i < needle.length; i++, end++) {
      if (bytes[end] === CR && mayBeCrlf(i)) end++
      if (bytes[end] !== needle[i]) return { cost: end - at, next }
    }
    let start = at
    for (let i = anchorAt; ; i--, start--) {
      if (bytes[start - 1] === CR && mayBeCrlf(i)) start--
      if (i === 0) return { span: { start, end }, cost: end - start, next }
      if (bytes[start - 1] !== needle[i - 1]) return { cost: end - start, next }
    }
  }
  return search(bytes, anchor, check, limit, overlap)
}

/** Runs of whole lines that differ from `lines` only in white space at their ends. A span leaves out the last ending. */
export function* findIgnoringSpace(bytes: Buffer, lines: ReadonlyArray<string>, limit: number): Work<Found> {
  const trimmed = lines.map(trimBlanks)
  if (trimmed.every((line) => line === "")) return []
  const wanted = trimmed.map((line) => Buffer.from(line))
  const index = anchorLine(trimmed)
  const textStart = bomLength(bytes)
  const lineEquals = (start: number, end: number, line: Buffer | undefined): boolean => {
    const stop = beforeEnding(bytes, end)
    const from = afterBlanks(bytes, Math.max(start, textStart), stop)
    const to = beforeBlanks(bytes, from, stop)
    return to - from === line?.length && line.compare(bytes, from, to) === 0
  }
  const check: Check = (at) => {
    const next = lineEnd(bytes, at)
    let start = lineStart(bytes, at)
    let end = start
    let same = true
    let visited = 0
    for (let i = index; same && i < wanted.length; i++, visited++) {
      const from = end
      end = lineEnd(bytes, from)
      same = from < bytes.length && lineEquals(from, end, wanted[i])
    }
    for (let i = index - 1; same && i >= 0; i--, visited++) {
      const to = start
      start = lineStart(bytes, Math.max(0, to - 1))
      same = to > 0 && lineEquals(start, to, wanted[i])
    }
    const cost = end - start + visited * CANDIDATE_COST
    if (!same) return { cost, next }
    return { span: { start: Math.max(start, textStart), end: beforeEnding(bytes, end) }, cost, next }
  }
  return yield* search(bytes, (wanted[index] as Buffer).subarray(0, ANCHOR_BYTES), check, limit, true)
}
