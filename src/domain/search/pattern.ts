/** How a caller's pattern is handed to ripgrep. A regular expression is never changed: only flags are chosen for it. */

export interface PatternOptions {
  readonly pattern: string
  readonly literal?: boolean | undefined
  readonly ignoreCase?: boolean | undefined
  readonly multiline?: boolean | undefined
}

export interface Pattern {
  readonly regex: string
  readonly flags: ReadonlyArray<string>
}

/** The regular expression for plain text. A line break in the text matches LF and CRLF alike. */
export const quoteText = (text: string): string =>
  text
    .replace(/[\\.+*?()|[\]{}^$]/g, "\\$&")
    .replace(/\r?\n/g, "\\r?\\n")
    .replaceAll("\r", "\\r")

/** Whether the pattern holds one of the escapes. An escaped backslash starts none. */
const hasEscape = ({ pattern, literal }: PatternOptions, escapes: RegExp): boolean =>
  !literal && escapes.test(pattern.replaceAll("\\\\", " "))

const namesCarriageReturn = (options: PatternOptions): boolean =>
  options.pattern.includes("\r") || hasEscape(options, /\\(?:r|(?:x0|u000)[dD]|[xu]\{0*[dD]\})/)

export const namesLineFeed = (options: PatternOptions): boolean =>
  options.pattern.includes("\n") || hasEscape(options, /\\n/)

export const spansLines = ({ pattern, multiline }: PatternOptions): boolean =>
  multiline === true || pattern.includes("\n")

/** Whether the pattern asks for a line break that a CRLF file does not have. */
export const mayMissCrlf = (options: PatternOptions): boolean =>
  !options.literal && spansLines(options) && namesLineFeed(options) && !namesCarriageReturn(options)

/** Whether the pattern may ask for characters that other encodings store differently from UTF-8. */
export const goesBeyondAscii = (options: PatternOptions): boolean =>
  /\P{ASCII}/u.test(options.pattern) || hasEscape(options, /\\[xuUpP]/)

export const toPattern = (options: PatternOptions): Pattern => {
  const flags: Array<string> = []
  // This lets `$` match before CRLF, but hides the CR from a pattern that asks for it.
  if (!namesCarriageReturn(options)) flags.push("--crlf")
  if (options.ignoreCase) flags.push("--ignore-case")
  if (options.multiline) flags.push("--multiline-dotall")
  if (spansLines(options)) flags.push("--multiline")
  return { regex: options.literal ? quoteText(options.pattern) : options.pattern, flags }
}
