/** The text and language of a code block, from under the markup of its highlighter. */
import type { Attributes } from "./walk.ts"
import type { Close } from "./writer.ts"

/** A line break in code that merges with a newline after it. Page text never holds a NUL. */
const SOFT_BREAK = "\0\n"

export const languageOf = (attributes: Attributes): string =>
  /(?:^|\s)(?:lang(?:uage)?-|highlight-(?:source-)?|brush:\s?)([\w+#-]{1,30})/.exec(attributes.class ?? "")?.[1] ??
  /^[\w+#-]{1,30}$/.exec(attributes["data-language"] ?? attributes["data-lang"] ?? "")?.[0] ??
  ""

export interface Preformatted {
  readonly pieces: Array<string>
  language: string
}

/** Highlighters put each line in a block of its own, with or without a newline. */
export const withinPre = (pre: Preformatted, name: string, attributes: Attributes): Close | undefined => {
  if (name === "br") pre.pieces.push("\n")
  if (name === "code") pre.language = languageOf(attributes) || pre.language
  if (!/^(?:div|p|li|tr)$/.test(name)) return undefined
  const endLine = (): void => {
    if (pre.pieces.at(-1)?.endsWith("\n") === false) pre.pieces.push(SOFT_BREAK)
  }
  endLine()
  return endLine
}

export const codeOf = (pre: Preformatted): string =>
  pre.pieces
    .join("")
    .replace(/\0\n\n?/g, "\n")
    .replace(/^\n+/, "")
    .trimEnd()
