/**
 * Turns marked code into lines. Highlighters wrap lines and their numbers in elements, with or without newlines.
 * A long block is read in pieces, so those elements first become marks in its text. Page text never holds a NUL.
 */

const BLOCK_START = "\0["
const BLOCK_END = "\0]"
const LINE_START = "\0("
const LINE_END = "\0)"
const CELL_START = "\0|"
const NUMBER = "\0#"
const POSSIBLE_NUMBER = "\0?"
const TEXT = "\0;"
const MARK_LENGTH = 2

/** Stands on lines of its own. */
export const markBlock = (code: string): string => BLOCK_START + code + BLOCK_END
/** Only its class calls it a line, so it is ended only where another line follows at once. */
export const markLine = (code: string): string => LINE_START + code + LINE_END
export const markCell = (code: string): string => CELL_START + code
export const withoutMarks = (code: string): string => code.replace(/\0./g, "")
/** Left out where it starts a line. */
export const markNumber = (code: string): string => NUMBER + withoutMarks(code) + TEXT
/** The same, but only if all such numbers of the block count up by one. */
export const markPossibleNumber = (code: string): string => POSSIBLE_NUMBER + withoutMarks(code) + TEXT

/** The source's own line break and indentation between two blocks. */
const BETWEEN_BLOCKS = /\0\][ \t]*(?:\n[ \t]*)?\0\[/g

const countsUp = (marked: string): boolean => {
  const numbers = Array.from(marked.matchAll(/\0\?\s*(\d+)/g), (match) => Number(match[1]))
  const [first = 0] = numbers
  return numbers.length === 1 ? first === 1 : numbers.every((number, index) => number === first + index)
}

class LineWriter {
  readonly parts: Array<string> = []
  /** For each open block or line, how many parts there were at its start. */
  private readonly starts: Array<number> = []
  /** What has ended without a newline. */
  private ended: "block" | "line" | undefined

  private get isLineEmpty(): boolean {
    return this.parts.at(-1)?.endsWith("\n") ?? true
  }

  get isAtLineStart(): boolean {
    return this.ended !== undefined || this.isLineEmpty
  }

  write(text: string): void {
    if (!text) return
    if (this.ended === "block" && !text.startsWith("\n")) this.parts.push("\n")
    this.ended = undefined
    this.parts.push(text)
  }

  start(kind: "block" | "line"): void {
    if (this.ended || (kind === "block" && !this.isLineEmpty)) this.write("\n")
    this.starts.push(this.parts.length)
  }

  end(kind: "block" | "line"): void {
    const isBlank = this.starts.pop() === this.parts.length
    if ((isBlank || !this.isLineEmpty) && this.ended !== "block") this.ended = kind
  }
}

export const toLines = (marked: string): string => {
  if (!marked.includes("\0")) return marked
  const dropsPossibleNumbers = countsUp(marked)
  const writer = new LineWriter()
  for (const [part] of (TEXT + marked.replace(BETWEEN_BLOCKS, BLOCK_END + BLOCK_START)).matchAll(/\0[^\0]*/g)) {
    const mark = part.slice(0, MARK_LENGTH)
    const isNumber = mark === NUMBER || (mark === POSSIBLE_NUMBER && dropsPossibleNumbers)
    if (isNumber && writer.isAtLineStart) continue
    if (mark === BLOCK_START) writer.start("block")
    else if (mark === LINE_START) writer.start("line")
    else if (mark === BLOCK_END) writer.end("block")
    else if (mark === LINE_END) writer.end("line")
    else if (mark === CELL_START && !writer.isAtLineStart) writer.write("\t")
    writer.write(part.slice(MARK_LENGTH))
  }
  return writer.parts.join("")
}
