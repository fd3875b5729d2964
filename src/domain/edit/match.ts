/** Finds text in a file's bytes without decoding them: exactly, or as whole lines whose outer white space differs. */
import { beforeEnding, CR, LF, lineEnd, lineStart } from "../text/byte-lines.ts"
import { bomLength } from "../text/file-encoding.ts"
import type { Work } from "../text/work.ts"

export interface Span {
  readonly start: number
  readonly end: number
}

/** `costly`: the search was given up, since the text and the file repeat themselves too much. */
export type Found = ReadonlyArray<Span> | "costly"

const ANCHOR_BYTES = 200
/** Costs are in bytes compared. A candidate costs as much as this, before any comparison. */
const CANDIDATE_COST = 32
const SLICE_COST = 2 ** 18
const MAX_COST = 2 ** 28

interface Matcher {
  /** Bytes that every match holds, which native code finds quickly. */
  readonly anchor: Buffer
  /** Checks the place where the anchor was found, and says where to look next if it is no match. */
  readonly check: (at: number) => { readonly span?: Span; readonly cost: number; readonly next: number }
}

function* search(bytes: Buffer, { anchor, check }: Matcher, limit: number, overlap: boolean): Work<Found> {
  const spans: Array<Span> = []
  let spent = 0
  let pause = SLICE_COST
  let floor = 0
  for (let at = bytes.indexOf(anchor); at !== -1 && spans.length < limit; ) {
    const { span, cost, next } = check(at)
    if (span && span.start >= floor) {
      spans.push(span)
      floor = overlap ? span.start + 1 : span.end
    }
    spent += cost + CANDIDATE_COST
    if (spent > MAX_COST) return "costly"
    if (spent > pause) {
      pause = spent + SLICE_COST
      yield
    }
    at = bytes.indexOf(anchor, Math.max(next, floor))
  }
  return spans
}

/** The line likeliest to be rare in the file: the longest of those that the text repeats least. */
const anchorLine = (lines: ReadonlyArray<string>): number => {
  const repeats = new Map<string, number>()
  for (const line of lines) repeats.set(line, (repeats.get(line) ?? 0) + 1)
  const worth = lines.map(
    (line) => Math.min(line.trim().length + Math.sign(line.length), 40) / (repeats.get(line) ?? 1),
  )
  return worth.reduce((best, value, index) => (value > (worth[best] ?? 0) ? index : best), 0)
}

const exactly = (bytes: Buffer, text: string): Matcher => {
  const needle = Buffer.from(text)
  const lines = text.split("\n")
  const index = anchorLine(lines)
  const pivot = lines[index] ? Buffer.byteLength(lines.slice(0, index).join("\n")) + Math.sign(index) : 0
  const anchor = needle.subarray(pivot, pivot + Math.min(ANCHOR_BYTES, Buffer.byteLength(lines[index] || "\n")))
  /** Whether byte `i` of the text is a line feed that may stand for CRLF. */
  const isBare = (i: number): boolean => needle[i] === LF && needle[i - 1] !== CR
  return {
    anchor,
    check: (at) => {
      const next = at + 1
      let end = at
      for (let i = pivot; i < needle.length; i++, end++) {
        if (bytes[end] === CR && isBare(i)) end++
        if (bytes[end] !== needle[i]) return { cost: end - at, next }
      }
      let start = at
      for (let i = pivot; ; i--, start--) {
        if (bytes[start - 1] === CR && isBare(i)) start--
        if (i === 0) return { span: { start, end }, cost: end - start, next }
        if (bytes[start - 1] !== needle[i - 1]) return { cost: end - start, next }
      }
    },
  }
}

/** Up to `limit` places that hold the text, in which LF also matches CRLF. */
export const findExact = (bytes: Buffer, text: string, limit: number, overlap: boolean): Work<Found> =>
  search(bytes, exactly(bytes, text), limit, overlap)

export const isBlank = (code: number | undefined): boolean => code === 32 || code === 9

/** Without spaces and tabs at either end. */
export const trimBlanks = (line: string): string => {
  let end = line.length
  while (isBlank(line.charCodeAt(end - 1))) end--
  return line.slice(0, end).replace(/^[ \t]+/, "")
}

const loosely = (bytes: Buffer, lines: ReadonlyArray<string>): Matcher => {
  const trimmed = lines.map(trimBlanks)
  const wanted = trimmed.map((line) => Buffer.from(line))
  const index = anchorLine(trimmed)
  const first = bomLength(bytes)
  const holds = (start: number, end: number, line: Buffer | undefined): boolean => {
    let from = Math.max(start, first)
    let to = beforeEnding(bytes, end)
    while (from < to && isBlank(bytes[from])) from++
    while (to > from && isBlank(bytes[to - 1])) to--
    return to - from === line?.length && line.compare(bytes, from, to) === 0
  }
  return {
    anchor: (wanted[index] as Buffer).subarray(0, ANCHOR_BYTES),
    check: (at) => {
      const next = lineEnd(bytes, at)
      let start = lineStart(bytes, at)
      let end = start
      let same = true
      let visited = 0
      for (let i = index; same && i < wanted.length; i++, visited++) {
        const from = end
        end = lineEnd(bytes, from)
        same = from < bytes.length && holds(from, end, wanted[i])
      }
      for (let i = index - 1; same && i >= 0; i--, visited++) {
        const to = start
        start = lineStart(bytes, Math.max(0, to - 1))
        same = to > 0 && holds(start, to, wanted[i])
      }
      const cost = end - start + visited * CANDIDATE_COST
      return same
        ? { span: { start: Math.max(start, first), end: beforeEnding(bytes, end) }, cost, next }
        : { cost, next }
    },
  }
}

/** Runs of whole lines that differ from `lines` only in white space at their ends. A span leaves out the last ending. */
export function* findLoose(bytes: Buffer, lines: ReadonlyArray<string>, limit: number): Work<Found> {
  if (lines.every((line) => trimBlanks(line) === "")) return []
  return yield* search(bytes, loosely(bytes, lines), limit, true)
}
