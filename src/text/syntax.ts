/** The little that must be known of a language's syntax, where its server does not tell. */

export type Syntax = "python" | "script" | "go" | "c" | "other"

const ENDINGS: ReadonlyArray<readonly [RegExp, Syntax]> = [
  [/\.pyi?$/i, "python"],
  [/\.[cm]?[jt]sx?$/i, "script"],
  [/\.go$/i, "go"],
  [/\.(c|h|cc|hh|[ch]pp|[ch]xx)$/i, "c"],
]

export const syntaxOf = (path: string): Syntax => ENDINGS.find(([ending]) => ending.test(path))?.[1] ?? "other"

// An escaped quote opens nothing, so a string that is never closed is scanned once.
const PYTHON_TOKENS = /#.*|(?<!\\)(?:("""|''')(?:\\[\s\S]|[^\\])*?\1|(["'])(?:\\\r?[\s\S]|[^\\\n])*?\2)/g
const OTHER_TOKENS = /\/\/.*|\/\*[\s\S]*?\*\/|(?<!\\)(?:`(?:\\[\s\S]|[^\\])*?`|(["'])(?:\\\r?[\s\S]|[^\\\n])*?\1)/g

/** Each `/*` that nothing closes would start a scan to the end of the text. */
const withoutOpenComments = (text: string): string => {
  const last = text.lastIndexOf("*/")
  return text.replace(/(?<=\/)\*/g, (star, at: number) => (at > last ? " " : star))
}

/** The text at its own length, with comments as spaces and strings as quotes, their line ends included. */
export const masked = (text: string, syntax: Syntax): string =>
  (syntax === "python" ? text : withoutOpenComments(text)).replace(
    syntax === "python" ? PYTHON_TOKENS : OTHER_TOKENS,
    (token) => (/^[#/]/.test(token) ? token.replace(/./g, " ") : '"'.repeat(token.length)),
  )

/** gopls and clangd refuse reserved words themselves. */
const RESERVED: Partial<Record<Syntax, string>> = {
  python:
    "False None True and as assert async await break class continue def del elif else except finally for from global " +
    "if import in is lambda nonlocal not or pass raise return try while with yield",
  script:
    "await break case catch class const continue debugger default delete do else enum export extends false finally " +
    "for function if implements import in instanceof interface let new null package private protected public return " +
    "static super switch this throw true try typeof var void while with yield",
}

/** Why this cannot be a symbol's name. A member in JavaScript may be named like a keyword. */
export const nameFault = (name: string, syntax: Syntax, isMember: boolean): string | undefined => {
  const plain = syntax === "script" ? name.replace(isMember ? /^#/ : /^$/, "").replaceAll("$", "_") : name
  const valid = syntax === "other" ? /^[^\s\d]\S*$/u : /^[\p{ID_Start}_]\p{ID_Continue}*$/u
  if (!valid.test(plain)) return "is not an identifier"
  const reserved = RESERVED[syntax]?.split(" ").includes(name) && !(isMember && syntax === "script")
  return reserved ? "is a reserved word" : undefined
}
