/** Reads a Jupyter notebook of nbformat 4: its cells, and where each is in the JSON. */
import { isUtf8 } from "node:buffer"
import { fromJsonText, isRecord } from "../schema/json.ts"
import { excerpt } from "../text/clip.ts"
import { jsonProblem } from "../text/json.ts"
import { type CellText, isCellType } from "./cell-text.ts"
import { type JsonNode, jsonTree, member } from "./json-tree.ts"
import { multilineText, outputRows } from "./outputs.ts"

/** Reaches each line of a cell's source, and each output. */
const DEPTH = 4

/**
 * The most JSON values and lines. One native call, such as `JSON.parse` or `split`, that runs out of a worker's heap
 * ends the whole process, so they are counted first.
 */
export const MAX_PARTS = 4_000_000

export interface Cell extends CellText {
  readonly number: number
  readonly node: JsonNode
  readonly id: unknown
  readonly hasOutputs: boolean
  readonly hasAttachments: boolean
}

export interface Notebook {
  /** The whole file. */
  readonly json: string
  readonly root: JsonNode
  readonly cells: ReadonlyArray<Cell>
  /** From nbformat 4.5 on a cell must have an id. Before that it may not. */
  readonly needsIds: boolean
  readonly language: string | undefined
}

export interface Unreadable {
  readonly problem: string
  /** It is a notebook, but of another version. */
  readonly isOtherVersion?: boolean
}

const isText = (value: unknown): boolean => [value].flat().every((line) => typeof line === "string")

/** Line endings are no part of the lines, and an empty source has none. */
export const sourceLines = (source: string): Array<string> => (source === "" ? [] : source.split(/\r?\n/))

const readCell = (value: unknown, node: JsonNode, number: number): Cell | Unreadable => {
  if (!isRecord(value)) return { problem: `cell ${number} is not an object` }
  const { cell_type: type, source, id, attachments } = value
  if (!isCellType(type)) return { problem: `the cell_type of cell ${number} is not code, markdown or raw` }
  if (!isText(source)) return { problem: `cell ${number} has no source that is a string or a list of strings` }
  const outputs = value.outputs ?? []
  if (!Array.isArray(outputs)) return { problem: `the outputs of cell ${number} are not a list` }
  return {
    number,
    node,
    id,
    type,
    lines: sourceLines(multilineText(source).toWellFormed()),
    outputs: outputRows(outputs, member(node, "outputs")?.children ?? []),
    hasOutputs: outputs.length > 0,
    hasAttachments: isRecord(attachments) && Object.keys(attachments).length > 0,
  }
}

const languageOf = (metadata: unknown): string | undefined => {
  const { kernelspec, language_info } = isRecord(metadata) ? metadata : {}
  const name = (isRecord(kernelspec) && kernelspec.language) || (isRecord(language_info) && language_info.name)
  return typeof name === "string" ? excerpt(name, 20) : undefined
}

/** No fewer than the values and the lines: each follows a comma, a bracket or a backslash. */
const countParts = (bytes: Buffer): number => {
  let count = 0
  for (const mark of Buffer.from(",[{\\"))
    for (let at = bytes.indexOf(mark); at !== -1 && count <= MAX_PARTS; at = bytes.indexOf(mark, at + 1)) count++
  return count
}

/** Throws if the notebook is too large to read. */
export const readNotebook = (bytes: Buffer): Notebook | Unreadable => {
  if (!isUtf8(bytes)) return { problem: "it is not UTF-8" }
  if (countParts(bytes) > MAX_PARTS) throw new RangeError(`over ${MAX_PARTS} values and escapes`)
  const json = bytes.toString()
  const withoutBom = json.startsWith("\ufeff") ? json.slice(1) : json
  const value = fromJsonText(withoutBom)
  if (!isRecord(value)) {
    const problem = jsonProblem(withoutBom)
    return { problem: problem ? `it is not JSON (${excerpt(problem, 120)})` : "it is not a JSON object" }
  }
  const { nbformat, nbformat_minor, metadata } = value
  if (!Number.isInteger(nbformat)) return { problem: "it has no nbformat number" }
  if (nbformat !== 4) return { problem: `its nbformat is ${nbformat}, not 4`, isOtherVersion: true }
  if (!Array.isArray(value.cells)) return { problem: "it has no list of cells" }

  const root = jsonTree(json, DEPTH)
  const cells: Array<Cell> = []
  for (const [index, node] of (member(root, "cells") as JsonNode).children.entries()) {
    const cell = readCell(value.cells[index], node, index + 1)
    if ("problem" in cell) return cell
    cells.push(cell)
  }
  return { json, root, cells, needsIds: Number(nbformat_minor) >= 5, language: languageOf(metadata) }
}
