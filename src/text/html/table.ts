/** Collects the cells of a table, and writes them as a grid or, where the table only arranges a page, as blocks. */
import { backslashed, codeSpan } from "./markdown.ts"
import { replaceEach } from "./replace.ts"
import type { Budget, Writer } from "./writer.ts"

/** HTML's own limit. */
const MAX_COLSPAN = 1000
/** Rows are kept as one string each, which takes far less memory. Page text never holds this character. */
const SEPARATOR = "\0"

const FENCED = /^ *(`{3,})[^`\n]*\n([\s\S]*?)\n *\1$/gm

const markdownCell = (text: string): string => {
  const unfenced = text.replace(FENCED, (_, _fence, code: string) => replaceEach(code, /.+/g, codeSpan))
  return replaceEach(backslashed(unfenced, /\|/g), /\n+/g, () => "<br>")
}

export class Table {
  hasHeader = false
  holdsTable = false
  /** Whether a cell has a heading or a code block. */
  holdsSections = false
  readonly #budget: Budget
  readonly #rows: Array<string> = []
  /** For each column, the first row that no earlier cell spans. */
  #freeFrom: Array<number> = []
  #cells: Array<string> = []
  #width = 0
  #size = 0

  constructor(budget: Budget) {
    this.#budget = budget
  }

  /** The places that a cell spans stay empty, so that the others keep their columns. */
  addCell(text: string, colspan: number, rowspan: number): void {
    const row = this.#rows.length
    while ((this.#freeFrom[this.#cells.length] ?? 0) > row) this.#place("")
    for (let i = 0; i < Math.min(colspan > 0 ? colspan : 1, MAX_COLSPAN); i++) {
      this.#freeFrom[this.#cells.length] = rowspan === 0 ? Infinity : row + (rowspan || 1)
      this.#place(i === 0 ? text : "")
    }
  }

  endRow(): void {
    if (this.#cells.length === 0) return
    this.#width = Math.max(this.#width, this.#cells.length)
    this.#rows.push(this.#cells.join(SEPARATOR))
    this.#cells = []
  }

  endGroup(): void {
    this.endRow()
    this.#freeFrom = []
  }

  writeTo(writer: Writer, markdown: boolean): void {
    this.endRow()
    this.#budget.spend(-this.#size)
    if (this.holdsTable || (this.holdsSections && !this.hasHeader)) {
      for (const row of this.#rows) for (const cell of row.split(SEPARATOR)) writer.block(cell)
    } else if (this.#rows.some((row) => /[^\0]/.test(row))) {
      writer.block((markdown ? this.#grid() : this.#tabbed()).join("\n"))
    }
  }

  #place(text: string): void {
    const size = text.length + " | ".length
    this.#budget.spend(size)
    this.#size += size
    this.#cells.push(text)
  }

  #tabbed(): Array<string> {
    return this.#rows.map((row) => replaceEach(row, /\n+|\0/g, (match) => (match === SEPARATOR ? "\t" : " ")))
  }

  #grid(): Array<string> {
    const line = (cells: ReadonlyArray<string>): string =>
      ["|", cells.map((cell) => (/[|\n]/.test(cell) ? markdownCell(cell) : cell)).join(" | "), "|"].join(" ")
    // Markdown needs a header, and drops the cells beyond its width.
    const header = (this.hasHeader && this.#rows.shift()?.split(SEPARATOR)) || []
    return [
      line(Array.from({ length: this.#width }, (_, i) => header[i] ?? "")),
      `|${" --- |".repeat(this.#width)}`,
    ].concat(this.#rows.map((row) => line(row.split(SEPARATOR))))
  }

  get inFirstRow(): boolean {
    return this.#rows.length === 0
  }
}
