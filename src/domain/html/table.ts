/** Tables as a grid or, where one only arranges a page, as blocks. Rows and cells reach their table as marked text. */
import type { Node } from "@mixmark-io/domino"
import { integerAttribute } from "./dom.ts"
import { factsOf } from "./facts.ts"
import { checkSize } from "./limits.ts"
import { codeSpan, escapeMatches } from "./markdown.ts"
import { replaceEach, trimBlocks } from "./replace.ts"

/** HTML's own limit. */
const MAX_COLSPAN = 1000
/** A longer text is not repeated in each place that its cell spans. */
const MAX_REPEATED = 80
/** Page text never holds a NUL. A row without cells ends a group of rows. */
export const ROW = "\0r"
const CELL = /\0(TH|TD)(\d+),(\d+);([^\0]*)/g
const CELL_WITH_TEXT = /\0T[HD][\d,]+;[^\0]/
const FENCED = /^ *(`{3,})[^`\n]*\n([\s\S]*?)\n *\1$/gm

export const cell = (content: string, node: Node): string => {
  const colspan = Math.min(Math.max(integerAttribute(node, "colspan") ?? 1, 1), MAX_COLSPAN)
  return `\0${node.nodeName}${colspan},${Math.abs(integerAttribute(node, "rowspan") ?? 1)};${trimBlocks(content)}`
}

const markdownCell = (text: string): string => {
  if (!/[|\n]/.test(text)) return text
  const unfenced = text.replace(FENCED, (_, _fence, code: string) => code.replace(/.+/g, codeSpan))
  return replaceEach(escapeMatches(unfenced, /\|/g), /\n+/g, () => "<br>")
}

/** What a cell puts in the rows below it, up to row `end`. */
interface Span {
  readonly text: string
  readonly end: number
}

const repeated = (text: string, from: "above" | "left"): string =>
  text.length <= MAX_REPEATED ? text : `(same as ${from})`

/** A cell's text stands in each place that it spans: an empty place would read as "no value". */
function* grid(rows: ReadonlyArray<string>): Generator<Array<string>> {
  /** By column. */
  let spans: Array<Span> = []
  let size = 0
  for (const [y, row] of rows.entries()) {
    const cells: Array<string> = []
    const add = (text: string): void => {
      cells.push(text)
      size += text.length + " | ".length
      checkSize(size)
    }
    const addSpanned = (): void => {
      for (let span = spans[cells.length]; span && span.end > y; span = spans[cells.length]) add(span.text)
    }
    // A cell that is alone in its row is a title for the rows below.
    const isTitle = row.indexOf("\0") === row.lastIndexOf("\0") && (spans[0]?.end ?? 0) <= y
    for (const [, , colspan, rowspan, content = ""] of row.matchAll(CELL)) {
      const text = content.trim()
      const span = { text: repeated(text, "above"), end: y + (Number(rowspan) || Infinity) }
      addSpanned()
      for (let x = 0; x < Number(colspan); x++) {
        spans[cells.length] = span
        if (x === 0) add(text)
        else add(isTitle ? "" : repeated(text, "left"))
      }
    }
    if (cells.length === 0) {
      spans = []
      continue
    }
    addSpanned()
    yield cells
  }
}

export const table = (content: string, node: Node, markdown: boolean): string => {
  const rows = content.split(ROW)
  // Text outside the cells is a caption.
  const caption = rows.map((row) => trimBlocks(row.split("\0", 1)[0] ?? "")).filter(Boolean)
  const hasHeader = rows.find((row) => row.includes("\0"))?.includes("\0TH") === true
  const { hasGutter, hasSections } = factsOf(node)
  const isLayout = hasGutter || (hasSections && !hasHeader)
  if (isLayout) {
    const blocks = Array.from(content.matchAll(CELL), (match) => match[4]?.trimEnd())
    return [...caption, ...blocks].filter(Boolean).join("\n\n")
  }
  const line = (cells: ReadonlyArray<string>): string =>
    markdown ? ["|", cells.map(markdownCell).join(" | "), "|"].join(" ") : cells.join("\t").replace(/\n+/g, " ")
  let width = 0
  let header: Array<string> | undefined = hasHeader ? undefined : []
  const lines: Array<string> = []
  for (const cells of grid(rows)) {
    width = Math.max(width, cells.length)
    if (markdown && !header) header = cells
    else lines.push(line(cells))
  }
  if (!CELL_WITH_TEXT.test(content)) return caption.join("\n\n")
  // Markdown needs a header, and drops the cells beyond its width.
  const fullHeader = Array.from({ length: width }, (_, x) => header?.[x] ?? "")
  if (markdown) lines.unshift(line(fullHeader), `|${" --- |".repeat(width)}`)
  return [...caption, lines.join("\n")].join("\n\n")
}
