/** Moving by lines in undecoded text. A line includes its ending. */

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

/** Counts line feeds. Tests four bytes at a time, which is several times faster than `indexOf` on short lines. */
export const countNewlines = (bytes: Uint8Array): number => {
  const lead = Math.min(bytes.length, -bytes.byteOffset & 3)
  const size = (bytes.length - lead) >>> 2
  let count = 0
  for (let i = 0; i < lead; i++) if (bytes[i] === LF) count++
  for (let i = lead + size * 4; i < bytes.length; i++) if (bytes[i] === LF) count++
  if (size === 0) return count
  const words = new Int32Array(bytes.buffer, bytes.byteOffset + lead, size)
  for (let i = 0; i < size; ) {
    // Each byte of `lanes` counts the line feeds in its position, so it is emptied before it can overflow.
    let lanes = 0
    for (const stop = Math.min(size, i + 127); i < stop; i++) {
      const word = (words[i] as number) ^ 0x0a0a0a0a
      lanes = (lanes + ((~(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | 0 | word) >>> 7) & 0x01010101)) | 0
    }
    count += (lanes & 0xff) + ((lanes >>> 8) & 0xff) + ((lanes >>> 16) & 0xff) + (lanes >>> 24)
  }
  return count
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

export const isInsideCharacter = (utf8: Buffer, at: number): boolean => ((utf8[at] ?? 0) & 0xc0) === 0x80

/** The text of a line, at most `size` bytes of it, around `focus`. */
export const lineExcerpt = (bytes: Buffer, start: number, end: number, focus: number, size: number): string => {
  const characterStart = (at: number): number => {
    const earliest = Math.max(start, at - 3)
    while (at > earliest && isInsideCharacter(bytes, at)) at--
    return at
  }
  const stop = Math.max(start, beforeEnding(bytes, end))
  const from = characterStart(Math.max(start, Math.min(focus - (size >> 2), stop - size)))
  const to = from + size + 3 >= stop ? stop : characterStart(from + size)
  return `${from > start ? "…" : ""}${bytes.toString("utf8", from, to)}${to < stop ? "…" : ""}`
}

const isBlank = (byte: number | undefined): boolean => byte === 32 || byte === 9

/** Where the range starts, without spaces and tabs. */
export const afterBlanks = (bytes: Buffer, from: number, to: number): number => {
  while (from < to && isBlank(bytes[from])) from++
  return from
}

/** Where the range ends, without spaces and tabs. */
export const beforeBlanks = (bytes: Buffer, from: number, to: number): number => {
  while (to > from && isBlank(bytes[to - 1])) to--
  return to
}

/** Without spaces and tabs at either end. */
export const trimBlanks = (line: string): string => {
  let end = line.length
  while (isBlank(line.charCodeAt(end - 1))) end--
  return line.slice(0, end).replace(/^[ \t]+/, "")
}
