/** Lines of a text, by offsets in UTF-16 units. */

export interface Span {
  readonly start: number
  readonly end: number
}

export const startOfLine = (text: string, at: number): number => (at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1)

/** Before the line's ending. */
export const endOfLine = (text: string, at: number): number => {
  const end = text.indexOf("\n", at)
  if (end === -1) return text.length
  return Math.max(at, text[end - 1] === "\r" ? end - 1 : end)
}

export const restOfLine = (text: string, at: number): string => text.slice(at, endOfLine(text, at))

/** Whether only white space comes before the offset on its line. */
export const beginsLine = (text: string, at: number): boolean => text.slice(startOfLine(text, at), at).trim() === ""

const isSpace = (char: string | undefined): boolean => char !== undefined && char.trim() === ""

/** The first offset from here that is not white space. */
export const skipSpace = (text: string, from: number): number => {
  let at = from
  while (isSpace(text[at])) at++
  return at
}

/** The offset at which the white space before this one begins. */
export const skipSpaceBack = (text: string, from: number): number => {
  let at = from
  while (isSpace(text[at - 1])) at--
  return at
}
