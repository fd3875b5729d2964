/** Splits Markdown into facts. Only the block structure is parsed, so a fact's text is what its author wrote. */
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
// The parser drops what is nested past its own limit. So before that depth, each line becomes one block.
markdown.block.ruler.before("table", "deep", (state, line) => {
  if (state.level < MAX_NESTING) return false
  const token = state.push("code_block", "code", 0)
  token.content = state.getLines(line, line + 1, state.blkIndent, false)
  token.map = [line, line + 1]
  state.line = line + 1
  return true
})
// The parser scans each quote to the next empty line, which is quadratic for many short quotes. So it gets fewer lines.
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

/** Blanks the front matter and evens out line ends. Every line keeps its number. */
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
    const split = code ? [] : [...sentences.segment(window.replaceAll("\n", " "))]
    // The window may have cut its last sentence.
    if (!last) split.pop()
    const whole = split.map(({ index, segment }) => window.slice(index, index + segment.length))
    if (whole.length === 0) whole.push(last ? window : cut(window, code ? "\n" : " "))
    for (const piece of whole) {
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

/** Collects a document's facts and sections while its blocks are read in order. */
class Outline {
  readonly facts: Array<ParsedFact> = []
  readonly sections: Array<Section> = []
  /** The headings above the current block, outermost first. */
  readonly #headings: Array<{ tag: string; section: number }> = []
  #section = -1
  /** The last heading or table header, while it has nothing below it. */
  #empty: { title: string; line: number; section: number } | undefined

  addBlock(block: string, firstLine: number, code: boolean, section: number = this.#section): void {
    let line = firstLine
    for (const part of code ? [block] : block.split(PROPERTY_LINE)) {
      for (const piece of pieces(part, code)) {
        const indent = piece.slice(0, piece.length - piece.trimStart().length)
        if (MEANINGFUL.test(piece)) {
          this.facts.push({ text: piece.trim(), line: line + newlines(indent), section, code })
          this.#empty = undefined
        }
        line += newlines(piece)
      }
      line++
    }
  }

  /** `tag` is h1 to h6. */
  startHeading(tag: string, title: string, line: number): void {
    while ((this.#headings.at(-1)?.tag ?? "") >= tag) this.#headings.pop()
    this.startSection(title, line)
    this.#headings.push({ tag, section: this.#section })
  }

  startSection(title: string, line: number, table?: true): void {
    const parent = this.#headings.at(-1)?.section ?? -1
    const fillsEmpty = this.#empty?.section === parent && MEANINGFUL.test(title)
    if (!fillsEmpty) this.#addEmptyTitle()
    this.#section = this.sections.length
    this.sections.push({ title: head(title, MAX_TITLE_LENGTH), parent, table })
    this.#empty = { title, line, section: this.#section }
    if (title.length > MAX_TITLE_LENGTH) this.#addEmptyTitle()
  }

  /** Ends a table, or the document. */
  endSection(): void {
    this.#addEmptyTitle()
    this.#section = this.#headings.at(-1)?.section ?? -1
  }

  /** A title is searched through the facts below it. With none it would never be found, so it becomes a fact. */
  #addEmptyTitle(): void {
    if (this.#empty) this.addBlock(this.#empty.title, this.#empty.line, false, this.#empty.section)
  }
}

export const parseFacts = (content: string): Parsed => {
  const tokens: Array<Token> = []
  const source = clean(content)
  markdown.block.parse(source, markdown, {}, tokens)
  const outline = new Outline()
  let lines: Array<string> | undefined
  let cells: Array<string> = []
  let line = 1
  for (const [index, token] of tokens.entries()) {
    const before = tokens[index - 1]
    if (token.map) line = token.map[0] + 1
    if (token.type === "fence") outline.addBlock(token.content, line + 1, true)
    else if (token.type === "code_block") outline.addBlock(token.content, line, true)
    else if (token.type === "table_close") outline.endSection()
    else if (token.type === "tr_close") {
      lines ??= source.split("\n")
      const extraCells = cellsOf(lines[line - 1] ?? "").slice(cells.length)
      if (before?.type === "th_close") outline.startSection(cells.join(" | "), line, true)
      else outline.addBlock([...cells, ...extraCells].join(" | "), line, false)
      cells = []
    } else if (token.type !== "inline") continue
    else if (before?.type === "paragraph_open") outline.addBlock(token.content, line, false)
    else if (before?.type === "heading_open") outline.startHeading(before.tag, token.content, line)
    else cells.push(token.content)
  }
  outline.endSection()
  return { facts: outline.facts, sections: outline.sections }
}

/** A section and those that hold it, outermost first. */
export const sectionPath = (sections: ReadonlyArray<Section>, index: number): Array<Section> => {
  const section = sections[index]
  return section ? [...sectionPath(sections, section.parent), section] : []
}
