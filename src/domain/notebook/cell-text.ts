/** The text that stands for a notebook in `view` and `edit`: for each cell a header, its source and its outputs. */
import { excerpt } from "../text/clip.ts"

const CELL_TYPES = ["code", "markdown", "raw"] as const

export type CellType = (typeof CELL_TYPES)[number]

export const isCellType = (value: unknown): value is CellType => CELL_TYPES.includes(value as CellType)

export interface CellText {
  /** Its place in the stored notebook, from 1. A new cell has none. */
  readonly number: number | undefined
  readonly type: CellType
  readonly lines: ReadonlyArray<string>
  /** Rows, as they are shown. */
  readonly outputs: ReadonlyArray<string>
}

/** A cell as an edit left it. */
export interface EditedCell extends Omit<CellText, "type"> {
  readonly type: CellType | "delete"
}

const HEADER = /^\[cell(?: (\d+))?: (code|markdown|raw|delete)\]\s*$/
/** Also a header with a mistake in it, which must not become source unnoticed. */
const LIKE_HEADER = /^\s*\[cell(?: \d[^\]]*|(?: \w+)? ?:[^\]]*)?\]/
const OUTPUT = /^(?:out|err)>(?: |$)/

/** Whether the line is no source. */
export const isMarker = (line: string): boolean => OUTPUT.test(line) || LIKE_HEADER.test(line)

/** Such a line of source is shown with one more backslash before it. */
const needsEscape = (line: string): boolean => isMarker(line.replace(/^\\+/, ""))

export const headerOf = ({ number, type }: Pick<EditedCell, "number" | "type">): string =>
  `[cell${number === undefined ? "" : ` ${number}`}: ${type}]`

export const rowsOf = (cell: CellText): Array<string> => [
  headerOf(cell),
  ...cell.lines.map((line) => (needsEscape(line) ? `\\${line}` : line)),
  ...cell.outputs,
]

export const showCell = (cell: CellText): string => `${rowsOf(cell).join("\n")}\n`

export const hasEscapes = ({ lines }: CellText): boolean => lines.some(needsEscape)

/** An edit that the cells cannot take. */
export interface Refusal {
  readonly refusal: string
}

type OpenCell = EditedCell & { readonly lines: Array<string>; readonly outputs: Array<string> }

export const parseCells = (text: string): ReadonlyArray<EditedCell> | Refusal => {
  const cells: Array<OpenCell> = []
  /** New cells have no outputs. One that is put between a source and its outputs does not take them. */
  let owner: OpenCell | undefined
  let isAfterOutputs = false
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const refuse = (reason: string): Refusal => ({ refusal: `the line "${excerpt(line, 60)}" ${reason}` })
    const header = HEADER.exec(line)
    const cell = cells.at(-1)
    if (header) {
      const number = header[1] === undefined ? undefined : Number(header[1])
      cells.push({ number, type: header[2] as EditedCell["type"], lines: [], outputs: [] })
      if (number !== undefined) owner = cells.at(-1)
      isAfterOutputs = false
    } else if (LIKE_HEADER.test(line)) {
      return refuse(
        "is not a valid header. A new cell starts with [cell: code], [cell: markdown] or [cell: raw], alone on its line and not indented. If the line is source, put a backslash before it.",
      )
    } else if (OUTPUT.test(line)) {
      if (!owner)
        return refuse("is an output, which a new cell cannot have. If it is source, put a backslash before it.")
      owner.outputs.push(line)
      isAfterOutputs = true
    } else if (cell && !isAfterOutputs) {
      cell.lines.push(needsEscape(line) ? line.slice(1) : line)
    } else if (line.trim() !== "") {
      return refuse(
        cell
          ? "would follow a cell's outputs, which cannot be edited. Put source above them, or start a new cell with a line [cell: code]."
          : "would be in no cell. Start one above it with a line [cell: code] or [cell: markdown].",
      )
    }
  }
  return cells
}
