/** Reads ripgrep's output as it arrives, holding only a window of any line, however long that is. */
import type { BytePath } from "../../domain/search/bytes.ts"

/** Bytes shown of a long line, and how many of them come before the hit. */
const LINE_WIDTH = 500
const BYTES_BEFORE_HIT = 150

export interface Row {
  /** Absolute. */
  readonly path: BytePath
  readonly isHit: boolean
  /** 0 where only files are listed. */
  readonly line: number
  readonly text: string
}

/** Takes the next piece of output, decoded as Latin-1, and gives the rows that end in it. */
type Reader = (chunk: string) => ReadonlyArray<Row>

export const fileRow = (path: BytePath): Row => ({ path, isHit: true, line: 0, text: "" })

export const pathReader = (): Reader => {
  let rest = ""
  return (chunk) => {
    const paths = (rest + chunk).split("\0")
    rest = paths.pop() ?? ""
    return paths.map(fileRow)
  }
}

/** The start of a line, and the part around one column of it. */
class Window {
  private length = 0
  private start = ""
  private around = ""
  private readonly from: number

  constructor(column: number) {
    this.from = Math.max(0, column - BYTES_BEFORE_HIT)
  }

  add(part: string): void {
    // One byte over the width leaves room for a carriage return.
    const cut = (from: number): string =>
      part.slice(Math.max(0, from - this.length), Math.max(0, from + LINE_WIDTH + 1 - this.length))
    this.start += cut(0)
    this.around += cut(this.from)
    this.length += part.length
  }

  text(): string {
    const from = this.length > LINE_WIDTH + 1 && this.around ? this.from : 0
    let bytes = from > 0 ? this.around : this.start
    const goesOn = from + bytes.length < this.length
    // Drop a character that the window cuts in two, at either end.
    bytes = bytes.replace(goesOn ? /[\xc0-\xff][\x80-\xbf]{0,3}$/ : /\r$/, "")
    if (from > 0) bytes = bytes.replace(/^[\x80-\xbf]{1,3}/, "")
    // Decoding copies, where a slice would keep its whole chunk alive.
    return `${from > 0 ? "…" : ""}${Buffer.from(bytes, "latin1").toString()}${goesOn ? "…" : ""}`
  }
}

/** `path NUL line:column:` before a hit, and `path NUL line-` before context. */
const HEADER = /([^\0]+)\0(\d+)(?::(\d+):|-)/y

export const lineReader = (): Reader => {
  let rest = ""
  let open: (Omit<Row, "text"> & { readonly window: Window }) | undefined
  return (chunk) => {
    const data = rest + chunk
    const rows: Array<Row> = []
    let at = 0
    while (at < data.length) {
      if (open) {
        const end = data.indexOf("\n", at)
        open.window.add(data.slice(at, end < 0 ? undefined : end))
        at = end < 0 ? data.length : end + 1
        if (end < 0) break
        rows.push({ path: open.path, isHit: open.isHit, line: open.line, text: open.window.text() })
        open = undefined
        continue
      }
      HEADER.lastIndex = at
      const header = HEADER.exec(data)
      if (!header) break
      at = HEADER.lastIndex
      const [, path = "", line, column] = header
      open = { path, isHit: column !== undefined, line: Number(line), window: new Window(Number(column ?? 0)) }
    }
    rest = data.slice(at)
    return rows
  }
}
