/** Helpers for short texts. Sizes are in UTF-16 units, and no cut goes through a surrogate pair. */

const splitsPair = (text: string, at: number): boolean => (text.codePointAt(at - 1) ?? 0) > 0xffff

/** At most the first `size` units. */
export const head = (text: string, size: number): string =>
  text.slice(0, Math.max(0, splitsPair(text, size) ? size - 1 : size))

/** At most the last `size` units. */
export const tail = (text: string, size: number): string => {
  const start = Math.max(0, text.length - Math.max(0, size))
  return text.slice(splitsPair(text, start) ? start + 1 : start)
}

/** The text on one line of at most `size` units, for quoting in a message. */
export const excerpt = (text: string, size: number): string => {
  const line = head(text, size * 8)
    .replace(/\s+/g, " ")
    .trim()
  return line.length > size || text.length > size * 8 ? `${head(line, size - 1)}…` : line
}

export const plural = (count: number, noun: string, many: string = `${noun}s`): string =>
  `${count} ${count === 1 ? noun : many}`
