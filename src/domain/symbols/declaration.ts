/** From the ranges that a server gives a symbol to the whole declaration. Servers leave out different parts. */

import { countLineBreaks } from "../text/line-breaks.ts"
import { beginsLine, endOfLine, restOfLine, type Span, skipSpace, skipSpaceBack } from "./lines.ts"
import { commentAt, nextCode, nodesAt, previousCode, type Source } from "./syntax.ts"

/** A symbol of an outline. Offsets count UTF-16 units, lines from 1. */
export interface Declared extends Span {
  /** Its name, after those of what contains it. */
  readonly chain: ReadonlyArray<string>
  /** What qualifies the names of its members. */
  readonly scope: ReadonlyArray<string>
  /** As the server writes it. */
  readonly label: string
  readonly kind: string
  readonly isAnonymous: boolean
  readonly depth: number
  readonly nameAt: number
  readonly line: number
  readonly lastLine: number
}

export interface Candidate {
  readonly symbol: Declared
  /** The server's selection ranges at the symbol's name, from the inside out. */
  readonly enclosing: ReadonlyArray<Span>
}

/** A declaration with its decorators and keywords, and any closing `;` or `,`. */
export interface Extent extends Span {
  /** Why it cannot be changed by itself: its statement holds other code too, or its ends are not known. */
  readonly obstacle?: "shared" | "unclear" | undefined
  /** A `;` or `,` that the server does not count as part of the declaration, such as the comma of a list. */
  readonly separator?: string | undefined
  /** An overload, which belongs with the declaration that follows it. */
  readonly isSignature?: boolean | undefined
  /** Its block would be empty without it, in a language that does not allow that. */
  readonly fillsBlock?: boolean | undefined
}

const isFunction = ({ kind }: Declared): boolean => ["function", "method", "constructor"].includes(kind)

export const isTerminator = (char: string | undefined): boolean => char === ";" || char === ","

const overlap = (a: Span, b: Span): boolean => a.start < b.end && b.start < a.end
const contains = (outer: Span, inner: Span): boolean => outer.start <= inner.start && inner.end <= outer.end

/** The other symbols at its level that have a name in the text. A struct without one belongs to its variable. */
const neighbours = (text: string, symbol: Declared, all: ReadonlyArray<Declared>, span: Span): Array<Declared> =>
  all.filter(
    (other) =>
      other !== symbol &&
      other.depth === symbol.depth &&
      overlap(other, span) &&
      text.startsWith(other.chain.at(-1) ?? other.label, other.nameAt),
  )

/** The statement of a symbol whose range begins at its name, if it adds only keywords, such as `export const`. */
const withKeywords = (text: string, { symbol, enclosing }: Candidate, all: ReadonlyArray<Declared>): Span => {
  const statement = enclosing.find((span) => contains(span, symbol) && span.start < symbol.start)
  if (symbol.start !== symbol.nameAt || !statement) return symbol
  const addsOnlyWords = /^[\w\s]+$/.test(text.slice(statement.start, symbol.start))
  const endsWithIt = ["", ";"].includes(text.slice(symbol.end, statement.end).trim())
  return addsOnlyWords && endsWithIt && neighbours(text, symbol, all, statement).length === 0 ? statement : symbol
}

/** Takes in constructs such as `template <class T>`, and the attributes before them. */
const withWrappers = (source: Source, inner: Span, enclosing: ReadonlyArray<Span>): Span => {
  const { text, language } = source
  if (!language?.wrappers) return inner
  const keywords = language.wrappers
  const wrapper = enclosing.findLast(
    ({ start, end }) => end === inner.end && keywords.some((keyword) => text.startsWith(keyword, start)),
  )
  let start = Math.min(inner.start, wrapper?.start ?? inner.start)
  while (true) {
    const attribute = nodesAt(source, previousCode(source, start) - 1).find(({ name }) => name === "Attribute")
    if (!attribute || attribute.from >= start) return { start, end: inner.end }
    start = attribute.from
  }
}

/** Without the comments that some servers count in, and without a `;` that stands before the next line's code. */
const trimmed = (source: Source, { start, end }: Span): Span => {
  const { text } = source
  const guardsNextLine = text[end - 1] === ";" && beginsLine(text, end - 1) && restOfLine(text, end).trim() !== ""
  return { start: nextCode(source, start), end: guardsNextLine ? previousCode(source, end - 1) : end }
}

const withSeparator = (source: Source, span: Span): Extent => {
  const { text } = source
  const at = nextCode(source, span.end)
  const follows = isTerminator(text[at]) && at < endOfLine(text, span.end) && !isTerminator(text[span.end - 1])
  return follows ? { start: span.start, end: at + 1, separator: text[at] } : span
}

/** Whether the code beside it on its lines is clearly other statements or members. */
const isSeparateStatement = (source: Source, { start, end }: Span): boolean => {
  const { text } = source
  const before = previousCode(source, start)
  const after = nextCode(source, end)
  const opens = before === 0 || endOfLine(text, before) < start || ";,:{}".includes(text[before - 1] ?? "")
  const closes = after >= endOfLine(text, end) || ";,}".includes(text[end - 1] ?? "") || text[after] === "}"
  return opens && closes
}

/** A variable without its keyword is whole only on lines of its own, as in Go's `var (…)`. */
const isPartOfList = (source: Source, symbol: Declared, extent: Extent): boolean => {
  if (!["variable", "constant"].includes(symbol.kind) || extent.start !== symbol.nameAt) return false
  const followsComma = source.text[previousCode(source, extent.start) - 1] === ","
  return followsComma || extent.separator === "," || !beginsLine(source.text, extent.start)
}

/** A closing brace ends a body, unless it belongs to the type that is returned. */
const lacksBody = (source: Source, { end }: Span): boolean =>
  source.text[end - 1] !== "}" || nodesAt(source, end - 1)[1]?.name === "ObjectType"

/** The declaration of a symbol, by its range in the outline and the selection ranges around it. */
export const extentOf = (source: Source, candidate: Candidate, all: ReadonlyArray<Declared>): Extent => {
  const { text } = source
  const { symbol, enclosing } = candidate
  // A typedef and the struct that it holds are one declaration.
  const isTypedef = (other: Declared): boolean => text.startsWith("typedef", other.start)
  const typedef = [symbol, ...neighbours(text, symbol, all, symbol)].find(
    (other) => isTypedef(other) && contains(other, symbol),
  )
  const statement = typedef ?? withKeywords(text, candidate, all)
  const extent = withSeparator(source, trimmed(source, withWrappers(source, statement, enclosing)))

  const sharesWith = (other: Declared): boolean => {
    if (typedef) return other !== typedef && isTypedef(other)
    // Members may be declared inside a function, as by a constructor's parameters.
    return other.start === symbol.start || !(isFunction(symbol) || isFunction(other))
  }
  if (neighbours(text, symbol, all, extent).some(sharesWith) || isPartOfList(source, symbol, extent)) {
    return { ...extent, obstacle: "shared" }
  }
  const keywordIsApart = statement.start < symbol.start && !typedef && beginsLine(text, symbol.start)
  if (keywordIsApart || !isSeparateStatement(source, extent)) return { ...extent, obstacle: "unclear" }
  return { ...extent, isSignature: source.language?.joinsOverloads && isFunction(symbol) && lacksBody(source, symbol) }
}

/** The declarations of one name, in order. Overloads and their body become one. */
export const joinOverloads = (source: Source, parts: ReadonlyArray<Extent>): ReadonlyArray<Extent> => {
  const joined: Array<Extent> = []
  for (const part of parts.toSorted((a, b) => a.start - b.start)) {
    const last = joined.at(-1)
    const continues = last?.isSignature && nextCode(source, last.end) === part.start
    if (last && (continues || part.start < last.end)) {
      const end = Math.max(last.end, part.end)
      joined[joined.length - 1] = { ...part, start: last.start, end, obstacle: last.obstacle ?? part.obstacle }
    } else {
      joined.push(part)
    }
  }
  return joined
}

/** Where the comments directly above a declaration begin, or else its start. */
export const startOfComments = (source: Source, { start }: Span): number => {
  const { text, language } = source
  let first = start
  while (true) {
    const comment = commentAt(source, skipSpaceBack(text, first) - 1)
    if (!comment || !beginsLine(text, comment.start)) return first
    const isApart = countLineBreaks(text.slice(comment.end, skipSpace(text, comment.end))) > 1
    if (isApart || language?.fileComment?.test(text.slice(comment.start, comment.end))) return first
    first = comment.start
  }
}
