/** File names need not be UTF-8, so they are held and ordered as their bytes. */

/** A path or name in which each character stands for one byte (Latin-1). */
export type BytePath = string

const ASCII = /^[ -~]*$/

export const toBytes = (text: string): BytePath => (ASCII.test(text) ? text : Buffer.from(text).toString("latin1"))

export const toText = (bytes: BytePath): string => (ASCII.test(bytes) ? bytes : Buffer.from(bytes, "latin1").toString())

/** The order of `rg --sort path`: by bytes, within each folder. */
export const byPath = (a: BytePath, b: BytePath): number => {
  let at = 0
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++
  const rank = (path: string): number => (at >= path.length ? -1 : path[at] === "/" ? 0 : path.charCodeAt(at))
  return rank(a) - rank(b)
}
