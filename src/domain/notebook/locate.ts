/** Leads from a line of a notebook's JSON, as grep gives it, to the place that `view` shows. */
import { rowsOf } from "./cell-text.ts"
import { type JsonNode, member } from "./json-tree.ts"
import type { Cell, Notebook } from "./notebook.ts"

export interface Place {
  readonly cell: number
  /** In the text of the cells, from 1. */
  readonly line: number
  readonly isOutput: boolean
}

const holds = (node: JsonNode | undefined, line: number): boolean =>
  !!node && node.line <= line && line <= node.lastLine

/** The line of the source that starts on this line of the JSON, from 1. For any other line it is 0, the header. */
const sourceLineAt = (json: string, { node }: Cell, line: number): number => {
  const source = member(node, "source") as JsonNode
  if (!holds(source, line)) return 0
  const earlier = source.children.filter((item) => item.line < line)
  return earlier
    .map(({ start, end }) => JSON.parse(json.slice(start, end)))
    .join("")
    .split("\n").length
}

/** A line that is in no cell, or in several, has no place. */
export const locateLines = ({ json, cells }: Notebook, lines: ReadonlyArray<number>): Map<number, Place> => {
  const headers = [1]
  for (const cell of cells) headers.push((headers.at(-1) as number) + rowsOf(cell).length)
  const places = new Map<number, Place>()
  for (const line of lines) {
    const [cell, another] = cells.filter(({ node }) => holds(node, line))
    if (!cell || another) continue
    const inSource = sourceLineAt(json, cell, line)
    const isOutput = inSource === 0 && cell.outputs.length > 0 && holds(member(cell.node, "outputs"), line)
    const row = isOutput ? cell.lines.length + 1 : Math.min(inSource, cell.lines.length)
    places.set(line, { cell: cell.number, line: (headers[cell.number - 1] as number) + row, isOutput })
  }
  return places
}
