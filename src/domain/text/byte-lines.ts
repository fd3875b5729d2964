/** Moving by lines in undecoded text. A line includes its ending. */
import { countNewlines } from "./lines.ts"

export const LF = 10
export const CR = 13

export const lineStart = (bytes: Buffer, at: number): number => (at === 0 ? 0 : bytes.lastIndexOf(LF, at - 1) + 1)

export const lineEnd = (bytes: Buffer, at: number): number => bytes.indexOf(LF, at) + 1 || bytes.length

export const atLineStart = (bytes: Buffer, at: number): boolean => at === 0 || bytes[at - 1] === LF

/** Where the text of the line that ends at `end` stops. */
export const beforeEnding = (bytes: Buffer, end: number): number => {
  if (bytes[end - 1] !== LF) return end
  return bytes[end - 2] === CR ? end - 2 : end - 1
}

export const countLines = (bytes: Buffer): number => countNewlines(bytes) + (atLineStart(bytes, bytes.length) ? 0 : 1)

/** Gives the line number of each offset, for offsets that do not decrease. */
export const lineNumbers = (bytes: Buffer): ((at: number) => number) => {
  let counted = 0
  let line = 1
  return (at) => {
    line += countNewlines(bytes.subarray(counted, at))
    counted = at
    return line
  }
}

/** The text of a line, at most `size` bytes of it, around `focus`. */
export const lineExcerpt = (bytes: Buffer, start: number, end: number, focus: number, size: number): string => {
  const boundary = (at: number): number => {
    const floor = Math.max(start, at - 3)
    while (at > floor && ((bytes[at] ?? 0) & 0xc0) === 0x80) at--
    return at
  }
  const stop = Math.max(start, beforeEnding(bytes, end))
  const from = boundary(Math.max(start, Math.min(focus - (size >> 2), stop - size)))
  const to = from + size + 3 >= stop ? stop : boundary(from + size)
  return `${from > start ? "…" : ""}${bytes.toString("utf8", from, to)}${to < stop ? "…" : ""}`
}
