/** Tables as a grid or, where one only arranges a page, as blocks. Rows and cells reach their table as marked text. */
import type { Node } from "@mixmark-io/domino"
import { checkSize } from "./limits.ts"
import { backslashed, codeSpan } from "./markdown.ts"
import { integer } from "./prepare.ts"
import { replaceEach } from "./replace.ts"

/** HTML's own limit. */
const MAX_COLSPAN = 1000
/** Page text never holds a NUL. A row without cells ends a group of rows. */
export const ROW = "\0r"
const CELL = /\0(TH|TD)(\d+),(\d+);([^\0]*)/g
const FENCED = /^ *(`{3,})[^`\n]*\n([\s\S]*?)\n *\1$/gm

export const cell = (content: string, node: Node): string => {
  const colspan = Math.min(Math.max(integer(node, "colspan") ?? 1, 1), MAX_COLSPAN)
  return `\0${node.nodeName}${colspan},${Math.abs(integer(node, "rowspan") ?? 1)};${content.trim()}`
}

const markdownCell = (text: string): string => {
  if (!/[|\n]/.test(text)) return text
  const unfenced = text.replace(FENCED, (_, _fence, code: string) => code.replace(/.+/g, codeSpan))
  return replaceEach(backslashed(unfenced, /\|/g), /\n+/g, () => "<br>")
}

/** The places that a cell spans stay empty, so that the others keep their columns. */
function* grid(rows: ReadonlyArray<string>): Generator<Array<string>> {
  /** For each column, the first row that no earlier cell spans. */
  let freeFrom: Array<number> = []
  let size = 0
  for (const [y, row] of rows.entries()) {
    const cells: Array<string> = []
    for (const [, , colspan, rowspan, text = ""] of row.matchAll(CELL)) {
      while ((freeFrom[cells.length] ?? 0) > y) cells.push("")
      for (let x = 0; x < Number(colspan); x++) {
        freeFrom[cells.length] = y + (Number(rowspan) || Infinity)
        cells.push(x === 0 ? text.trim() : "")
      }
      checkSize((size + cells.length) * " | ".length)
    }
    size += cells.length
    if (cells.length > 0) yield cells
    else freeFrom = []
  }
}

export const table = (content: string, node: Node, markdown: boolean): string => {
  const rows = content.split(ROW)
  // Text outside the cells is a caption.
  const caption = rows.map((row) => row.split("\0", 1)[0]?.trim()).filter(Boolean)
  const hasHeader = rows.find((row) => row.includes("\0"))?.includes("\0TH") === true
  if (node.hasAttribute("data-layout") || (node.hasAttribute("data-sections") && !hasHeader)) {
    return [...caption, ...Array.from(content.matchAll(CELL), (match) => match[4]?.trim())].filter(Boolean).join("\n\n")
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
  if (!/\0T[HD][\d,]+;[^\0]/.test(content)) return caption.join("\n\n")
  // Markdown needs a header, and drops the cells beyond its width.
  if (markdown)
    lines.unshift(line(Array.from({ length: width }, (_, x) => header?.[x] ?? "")), `|${" --- |".repeat(width)}`)
  return [...caption, lines.join("\n")].join("\n\n")
}
