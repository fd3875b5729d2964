/** Markdown to facts. Only the block structure is parsed, so a fact's text is what its author wrote. */
import MarkdownIt, { type Token } from "markdown-it"
import { head } from "../../domain/text/clip.ts"

const MAX_FACT_LENGTH = 1000
const MAX_TITLE_LENGTH = 200
const MAX_NESTING = 24
const UNMARKED_QUOTE_LINES = 16

/** A heading, or a table's header row. */
export interface Section {
  readonly title: string
  /** The index of the section that holds it, or -1. */
  readonly parent: number
  readonly table?: true
}

export interface ParsedFact {
  readonly text: string
  readonly line: number
  /** The index of its section, or -1. */
  readonly section: number
  readonly code: boolean
}

export interface Parsed {
  readonly facts: ReadonlyArray<ParsedFact>
  readonly sections: ReadonlyArray<Section>
}

// A link definition is worth finding, so it stays a paragraph.
const markdown = new MarkdownIt().disable("reference")
// The parser drops what is nested past its own limit. Short of that, each line is taken as it stands.
markdown.block.ruler.before("table", "deep", (state, line) => {
  if (state.level < MAX_NESTING) return false
  const token = state.push("code_block", "code", 0)
  token.content = state.getLines(line, line + 1, state.blkIndent, false)
  token.map = [line, line + 1]
  state.line = line + 1
  return true
})
// Each quote is scanned to the next empty line, which is quadratic where many end sooner. So it is shown fewer lines.
const [quote] = new MarkdownIt("zero").enable("blockquote").block.ruler.getRules("")
markdown.block.ruler.before("blockquote", "bounded quote", (state, line, endLine) => {
  let end = line
  while (end < endLine && state.src[(state.bMarks[end] ?? 0) + (state.tShift[end] ?? 0)] === ">") end++
  return end > line && quote?.(state, line, Math.min(endLine, end + UNMARKED_QUOTE_LINES), false) === true
})
const sentences = new Intl.Segmenter("en", { granularity: "sentence" })

// The first line must look like a key or a comment: a document may also begin with a rule.
const FRONT_MATTER =
  /^(---|\+\+\+)[ \t]*\n(?:(?=\n*(?:#[^\n]*\n)*["']?[\p{L}_][\p{L}\p{N}_ ."'-]{0,80}[:=])[\s\S]*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|$)/u
const PROPERTY_LINE = /\n(?=[\p{L}\p{N}_ -]{1,60}:: )/u
const MEANINGFUL = /[\p{L}\p{N}\p{Extended_Pictographic}]/u

const clean = (content: string): string =>
  content
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n")
    .replace(/(?<![ \t])[ \t]+$/gm, "")
    .replaceAll("\0", "\uFFFD")
    .toWellFormed()
    .replace(FRONT_MATTER, (matter) => matter.replace(/[^\n]+/g, ""))

/** Up to the last separator within the limit, if there is one. */
const cut = (window: string, separator: string): string => window.slice(0, window.lastIndexOf(separator) + 1) || window

/** Pieces that add up to the text: sentences of prose, runs of lines of code. */
const pieces = (text: string, code: boolean): Array<string> => {
  if (text.length <= MAX_FACT_LENGTH) return [text]
  const found: Array<string> = []
  // The segmenter takes quadratic time on a long text, so it sees one window at a time.
  for (let at = 0; at < text.length; ) {
    const window = head(text.slice(at), MAX_FACT_LENGTH)
    const last = at + window.length === text.length
    // A wrapped line does not end a sentence.
    const split = code ? [] : [...sentences.segment(window.replaceAll("\n", " "))].slice(0, last ? undefined : -1)
    const whole = split.map(({ index, segment }) => window.slice(index, index + segment.length))
    for (const piece of whole.length > 0 ? whole : [last ? window : cut(window, code ? "\n" : " ")]) {
      found.push(piece)
      at += piece.length
    }
  }
  return found
}

const newlines = (text: string): number => text.split("\n").length - 1

/** The parser drops the cells that the header has no column for, as after a pipe in inline code. */
const cellsOf = (row: string): Array<string> =>
  row
    .replace(/^[\s>]*\|?|(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim().replaceAll("\\|", "|"))

export const parseFacts = (content: string): Parsed => {
  const tokens: Array<Token> = []
  const source = clean(content)
  markdown.block.parse(source, markdown, {}, tokens)
  let lines: Array<string> | undefined

  const facts: Array<ParsedFact> = []
  const sections: Array<Section> = []
  const open: Array<{ level: string; index: number }> = []
  let section = -1
  let cells: Array<string> = []
  let line = 1
  /** The last heading, until a fact or a section comes below it. */
  let bare: { title: string; line: number; section: number } | undefined

  const add = (block: string, first: number, code: boolean, under: number = section): void => {
    let at = first
    for (const piece of (code ? [block] : block.split(PROPERTY_LINE)).flatMap((part) =>
      pieces(part, code).map((text, index, all) => (index === all.length - 1 ? `${text}\n` : text)),
    )) {
      const indent = piece.slice(0, piece.length - piece.trimStart().length)
      if (MEANINGFUL.test(piece)) {
        facts.push({ text: piece.trim(), line: at + newlines(indent), section: under, code })
        bare = undefined
      }
      at += newlines(piece)
    }
  }
  /** Words that are the context of nothing would never be found, so they are a fact themselves. */
  const addBare = (): void => bare && add(bare.title, bare.line, false, bare.section)
  const enter = (title: string, table?: true): number => {
    const parent = open.at(-1)?.index ?? -1
    if (bare?.section !== parent || !MEANINGFUL.test(title)) addBare()
    section = sections.push({ title: head(title, MAX_TITLE_LENGTH), parent, table }) - 1
    bare = { title, line, section }
    if (title.length > MAX_TITLE_LENGTH) addBare()
    return section
  }

  for (const [index, token] of tokens.entries()) {
    const before = tokens[index - 1]
    if (token.map) line = token.map[0] + 1
    if (token.type === "fence") add(token.content, line + 1, true)
    else if (token.type === "code_block") add(token.content, line, true)
    else if (token.type === "table_close") {
      addBare()
      section = open.at(-1)?.index ?? -1
    } else if (token.type === "tr_close") {
      if (before?.type === "th_close") enter(cells.join(" | "), true)
      else {
        lines ??= source.split("\n")
        add([...cells, ...cellsOf(lines[line - 1] ?? "").slice(cells.length)].join(" | "), line, false)
      }
      cells = []
    } else if (token.type !== "inline") continue
    else if (before?.type === "paragraph_open") add(token.content, line, false)
    else if (before?.type === "heading_open") {
      while ((open.at(-1)?.level ?? "") >= before.tag) open.pop()
      open.push({ level: before.tag, index: enter(token.content) })
    } else cells.push(token.content)
  }
  addBare()
  return { facts, sections }
}

/** A section and those that hold it, outermost first. */
export const trail = (sections: ReadonlyArray<Section>, index: number): Array<Section> => {
  const section = sections[index]
  return section ? [...trail(sections, section.parent), section] : []
}
