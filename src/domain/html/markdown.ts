/** Markdown's own syntax: code, link targets, and escapes for text that would read as markup. */
import { replaceEach } from "./replace.ts"

const backticksAround = (code: string, least: number): string => {
  let length = least
  if (code.includes("`")) for (const [run] of code.matchAll(/`+/g)) length = Math.max(length, run.length + 1)
  return "`".repeat(length)
}

export const codeSpan = (code: string): string => {
  const ticks = backticksAround(code, 1)
  const pad = code.startsWith("`") || code.endsWith("`") ? " " : ""
  return ticks + pad + code + pad + ticks
}

export const codeBlock = (code: string, language: string): string => {
  const fence = backticksAround(code, 3)
  return `${fence}${language}\n${code}\n${fence}`
}

/** Turndown escapes every text as if it began a line. */
export const unescapeLineStart = (text: string): string => text.replace(/^(\d*)\\([-+>.)#=])/, "$1$2")

/** Brackets in the label are escaped, unless they already are, or belong to code, a formula or an image. */
export const link = (label: string, url: string): string => {
  const escaped = label.replace(/\\.|(`+).*?\1|\$[^$]+\$|!\[(?:\\.|[^[\]\\])*\]\(\S*\)|[[\]]/g, (match) =>
    match.length > 1 ? match : `\\${match}`,
  )
  return `[${unescapeLineStart(escaped)}](${/[ ()]/.test(url) ? `<${url}>` : url})`
}

// Few escapes, since models copy from the result: snake_case, a * b, a[0] and C:\dir stay as they are.
const INLINE =
  /`|\\(?=[!-/:-@[-`{-~]|$)|(?<! )\*|\*(?! )|(?<![\p{L}\p{N}_])_|<(?=[a-zA-Z/!?])|\](?=\()|&(?=#?\w{1,32};)/gu
const MAYBE_INLINE = /[`\\*_<\]&]/
const LINE_START = /^(?:#{1,6}(?= |$)|[-+*](?= |$)|>|[-=]+$|~~~)/

export const escapeMatches = (text: string, pattern: RegExp): string =>
  replaceEach(text, pattern, (match) => `\\${match}`)

export const escapeText = (text: string): string => {
  const escaped = MAYBE_INLINE.test(text) ? escapeMatches(text, INLINE) : text
  return LINE_START.test(escaped) ? `\\${escaped}` : escaped.replace(/^(\d{1,9})([.)] )/, "$1\\$2")
}
