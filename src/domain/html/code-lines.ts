/**
 * Turns marked code into lines. Highlighters wrap lines and their numbers in elements, with or without newlines.
 * A long block is read in pieces, so those elements first become marks in its text. Page text never holds a NUL.
 */
import { TARGET } from "./marks.ts"

export const MARK = {
  /** A block stands on lines of its own. */
  blockStart: "\0[",
  blockEnd: "\0]",
  /** Only its class calls it a line, so it is ended only where another line follows at once. */
  lineStart: "\0(",
  lineEnd: "\0)",
  cell: "\0|",
  /** Left out where it starts a line. */
  number: "\0#",
  /** The same, but only if all such numbers of the block count up by one. */
  possibleNumber: "\0?",
  /** The place that the URL's fragment names. */
  target: "\0@",
  text: "\0;",
} as const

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

  /** Its mark waits for the next word, so that it changes no line. */
  hasTarget = false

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
    const takesTarget = this.hasTarget && /\S/.test(text)
    if (takesTarget) this.hasTarget = false
    this.parts.push(takesTarget ? text.replace(/\S/, `${TARGET}$&`) : text)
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
  const text = MARK.text + marked.replace(BETWEEN_BLOCKS, MARK.blockEnd + MARK.blockStart)
  for (const [part] of text.matchAll(/\0[^\0]*/g)) {
    const mark = part.slice(0, MARK.text.length)
    const isNumber = mark === MARK.number || (mark === MARK.possibleNumber && dropsPossibleNumbers)
    if (isNumber && writer.isAtLineStart) continue
    if (mark === MARK.blockStart) writer.start("block")
    else if (mark === MARK.lineStart) writer.start("line")
    else if (mark === MARK.blockEnd) writer.end("block")
    else if (mark === MARK.lineEnd) writer.end("line")
    else if (mark === MARK.target) writer.hasTarget = true
    else if (mark === MARK.cell && !writer.isAtLineStart) writer.write("\t")
    writer.write(part.slice(mark.length))
  }
  return writer.parts.join("") + (writer.hasTarget ? TARGET : "")
}
