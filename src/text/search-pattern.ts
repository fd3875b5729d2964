/** What a caller asks grep for, as one line in the syntax of Rust's regex crate. */

const LINE_BREAK = "(?:\\r?\\n)"

/** An escape, a character class, or a raw line ending. */
const TOKEN = /\\.|\[\^?\]?(?:\\.|[^\]\\])*\]?|\r?\n|\r/gs

const escapeBreaks = (text: string): string => text.replace(/\\?\n/g, "\\n").replace(/\\?\r/g, "\\r")

/** A line break in the pattern matches LF and CRLF alike. */
export const toRegex = (pattern: string, literal: boolean): string =>
  (literal ? pattern.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&") : pattern).replace(TOKEN, (token) =>
    token === "\\n" || token === "\n" || token === "\r\n" ? LINE_BREAK : escapeBreaks(token),
  )

/** What ripgrep would accept, and then find nothing for: it wraps a pattern in a group, and stops at NUL bytes. */
export const flawOf = (regex: string): string | undefined => {
  let depth = 0
  for (const [token] of regex.matchAll(new RegExp(`\\\\x00|\\0|[()]|${TOKEN.source}`, "gs"))) {
    if (token === "\0" || token === "\\x00") return "it holds a NUL byte, and only text is searched"
    if (token === "(") depth++
    if (token === ")" && --depth < 0) return "unopened group"
  }
  return undefined
}
