/** From the range that a server gives a symbol to the whole declaration. Servers leave out different parts. */
import { indentOf } from "../../text/reindent.ts"
import { masked, type Syntax } from "../../text/syntax.ts"

/** A symbol of an outline. Offsets count UTF-16 units, lines from 1. */
export interface Declared {
  /** Its name, after those of what contains it. */
  readonly chain: ReadonlyArray<string>
  /** As the server words it. */
  readonly label: string
  readonly kind: string
  readonly depth: number
  readonly start: number
  readonly end: number
  readonly nameAt: number
  readonly line: number
  readonly lastLine: number
}

export interface Extent {
  /** Where the comment above it begins, or else `start`. */
  readonly lead: number
  readonly start: number
  /** After any closing `;` or `,`. */
  readonly end: number
  /** Its statement declares or does something else too. */
  readonly shared: boolean
}

export const startOfLine = (text: string, at: number): number => (at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1)

/** Before the line's ending. */
export const endOfLine = (text: string, at: number): number => {
  const end = text.indexOf("\n", at)
  return end === -1 ? text.length : Math.max(at, text[end - 1] === "\r" ? end - 1 : end)
}

const KEYWORDS =
  /(?:(?:\b(?:export|declare|default|const|let|var|using|await|type|typedef)|#[ \t]*define|\btemplate\s*<.*>|\bextern "C")[ \t]+)+$/
const ATTRIBUTE = /^(@[\w.]+(\(.*\))?|#\[.*\]|\[\[.*\]\]|template\s*<.*>)$/
const DATA = /^(variable|constant|field|property)$/

/** Goes up over the lines for which `first` tells where they begin. */
const climb = (text: string, from: number, first: (line: string, at: number) => number | undefined): number => {
  let start = from
  for (
    let top = startOfLine(text, start);
    top > 0 && text.slice(top, start).trim() === "";
    top = startOfLine(text, start)
  ) {
    const above = startOfLine(text, top - 1)
    const line = text.slice(above, top)
    const found = first(line.trim(), above + indentOf(line).length)
    if (found === undefined) break
    start = found
  }
  return start
}

const commentAbove = (text: string, start: number, syntax: Syntax): number =>
  climb(text, start, (line, at) => {
    if (syntax === "python") return /^#(?!!|.*coding[:=])/.test(line) ? at : undefined
    if (line.startsWith("//")) return /^\/\/\/ *<reference/.test(line) ? undefined : at
    const opening = line.endsWith("*/") ? text.lastIndexOf("/*", at + line.length - 3) : -1
    return opening >= 0 && text.slice(startOfLine(text, opening), opening).trim() === "" ? opening : undefined
  })

/** The end of the statement that is under way at `from`, in masked code. */
const statementEnd = (code: string, from: number): number => {
  let [at, depth] = [from, 0]
  for (; at < code.length; at++) {
    const char = code[at] as string
    if ("([{".includes(char)) depth++
    else if (")]}".includes(char)) depth--
    else if (char === "\\") at += code[at + 1] === "\r" ? 2 : 1
    if (depth < 0 || (depth === 0 && (char === "\n" || char === ";"))) break
  }
  return from + code.slice(from, at).trimEnd().length
}

/** pyright lists a name once, however often its block defines it: overloads, a property's setter. */
const pythonDefinitions = (text: string, symbol: Declared): ReadonlyArray<readonly [number, number]> => {
  const code = masked(text, "python")
  const indent = indentOf(code.slice(startOfLine(code, symbol.nameAt), symbol.nameAt)).length
  let found: Array<[number, number]> = []
  let open: [number, number] | undefined
  let decorated: number | undefined
  const next = /[^\s;]/g
  for (let match = next.exec(code); match; match = next.exec(code)) {
    const start = match.index
    const end = Math.max(start + 1, statementEnd(code, start))
    const column = start - startOfLine(code, start)
    next.lastIndex = end
    if (column > indent) {
      if (open) open[1] = end
      continue
    }
    open = undefined
    if (column < indent && start > symbol.nameAt) break
    if (column < indent) found = []
    else if (code[start] === "@") decorated ??= start
    else {
      if (/^(?:async\s+)?def\s+([^\s([]+)/.exec(code.slice(start, end))?.[1] === symbol.chain.at(-1)) {
        open = [decorated ?? start, end]
        found.push(open)
      }
      decorated = undefined
    }
  }
  return found.length > 0 ? found : [[symbol.start, symbol.end]]
}

const widen = (text: string, syntax: Syntax, symbol: Declared, all: ReadonlyArray<Declared>): Omit<Extent, "lead"> => {
  let { start, end } = symbol
  const before = (): string => text.slice(Math.max(start - 500, startOfLine(text, start)), start)
  const rest = (): string => text.slice(end, endOfLine(text, end))
  if (syntax === "python") {
    if (symbol.start !== symbol.nameAt) return { start, end, shared: false }
    // The range of a variable is its name.
    start -= /\b(self\.|cls\.|type +)$/.exec(before())?.[0].length ?? 0
    const code = masked(text, syntax)
    const alone = /^\s*(:|=(?!\s*[\w.]+\s*=[^=])|\[)/.test(rest()) && /(^|;)\s*$/.test(before())
    const head = code.slice(0, start)
    const nested = head.split(/[([{]/).length > head.split(/[)\]}]/).length
    end = statementEnd(code, end)
    return { start, end: end + (/^[ \t]*;/.exec(rest())?.[0].length ?? 0), shared: !alone || nested }
  }
  if (syntax === "c") {
    // A struct that is named by a typedef, or a typedef that holds its struct, is one declaration.
    const outer = all.find((other) => other.start < start && other.end > end && text.startsWith("typedef", other.start))
    if (outer && outer.depth === symbol.depth) ({ start, end } = outer)
  }
  const keywords = KEYWORDS.exec(before())?.[0] ?? ""
  start -= keywords.length
  if (keywords.startsWith("#")) {
    for (end = endOfLine(text, end); text[end - 1] === "\\" && end < text.length; ) {
      end = endOfLine(text, text.indexOf("\n", end) + 1)
    }
    return { start, end, shared: false }
  }
  // gopls ends a constant or variable after its value, and a field after its type, before any tag.
  if (syntax === "go") end += /^[ \t]*`[^`]*`/.exec(rest())?.[0].length ?? 0
  const data = DATA.test(symbol.kind)
  const overlaps = all.some(
    (other) =>
      other !== symbol &&
      data &&
      DATA.test(other.kind) &&
      other.depth === symbol.depth &&
      other.start < symbol.end &&
      symbol.start < other.end,
  )
  const closer = text[end - 1] === ";" ? "" : (/^[ \t]*[;,]/.exec(rest())?.[0] ?? "")
  const variable = syntax === "script" && /^(variable|constant)$/.test(symbol.kind) && symbol.start === symbol.nameAt
  const listed = variable && (keywords === "" || closer.endsWith(",") || /\bfor\s*\($/.test(before()))
  start = climb(text, start, (line, at) => (ATTRIBUTE.test(line) ? at : undefined))
  return { start, end: end + closer.length, shared: overlaps || listed }
}

/** The declarations that these symbols of one outline stand for, in order. Overloads and their body are one. */
export const extentsOf = (
  text: string,
  syntax: Syntax,
  symbols: ReadonlyArray<Declared>,
  all: ReadonlyArray<Declared>,
): ReadonlyArray<Extent> => {
  const parts = symbols
    .flatMap((symbol) =>
      syntax === "python" && /^(function|method|property)$/.test(symbol.kind)
        ? pythonDefinitions(text, symbol).map(([start, end]) => ({ start, end, shared: false }))
        : [widen(text, syntax, symbol, all)],
    )
    .sort((a, b) => a.start - b.start)
  const extents: Array<Extent> = []
  let signature = false
  for (const part of parts) {
    const last = extents.at(-1)
    const joins =
      last && (part.start < last.end || (signature && !masked(text.slice(last.end, part.start), syntax).trim()))
    if (joins) extents[extents.length - 1] = { ...last, end: Math.max(last.end, part.end) }
    else extents.push({ ...part, lead: commentAbove(text, part.start, syntax) })
    const source = text.slice(part.start, part.end)
    signature =
      syntax === "python" ? /^\s*@(\w+\.)?overload\b/m.test(source) : syntax === "script" && isSignature(source)
  }
  return extents
}

/** A closing brace that follows `:`, `|` or `&` ends a returned type, and not a body. */
const isSignature = (source: string): boolean =>
  !source.endsWith("}") || /[:|&]\s*\{[^{}]*\}$/.test(source.replace(/\)\s*\{[\s\S]*/, ""))
