/** Writes changed cells into a notebook's JSON. All else keeps its bytes. */
import { randomBytes } from "node:crypto"
import type { CellText } from "./cell-text.ts"
import { type Item, JsonLayout } from "./json-layout.ts"
import { type JsonNode, member } from "./json-tree.ts"
import type { Cell, Notebook } from "./notebook.ts"
import { changedSource, newSource } from "./store-source.ts"

const CELL_DEPTH = 2

/** A cell of the result, and the stored cell that it was. */
export interface Revised extends CellText {
  readonly old: Cell | undefined
}

/** An empty source and one empty line are the same. */
export const sameLines = (a: ReadonlyArray<string>, b: ReadonlyArray<string>): boolean => a.join("\n") === b.join("\n")

export const losesOutputs = ({ old, type, outputs }: Revised): boolean =>
  old?.hasOutputs === true && (outputs.length < old.outputs.length || (type !== old.type && type !== "code"))

/** Members' new values. Undefined removes one. */
type Values = Record<string, string | undefined>

const NOT_RUN: Values = { execution_count: "null", outputs: "[]" }

const changedValues = (layout: JsonLayout, json: string, cell: Revised, old: Cell): Values => {
  const values: Values = {}
  if (losesOutputs(cell)) Object.assign(values, NOT_RUN)
  if (cell.type !== old.type) {
    const forType =
      cell.type === "code" ? { ...NOT_RUN, attachments: undefined } : { execution_count: undefined, outputs: undefined }
    Object.assign(values, forType, { cell_type: `"${cell.type}"` })
  }
  if (!sameLines(cell.lines, old.lines)) {
    const node = member(old.node, "source") as JsonNode
    values.source = changedSource(layout, json, { node, before: old.lines, after: cell.lines })
  }
  return values
}

/** A member that is new goes where Jupyter, which sorts the names, would put it. */
const storeMembers = (layout: JsonLayout, values: Values, old?: JsonNode): string => {
  const members: Array<Item & { readonly name: string }> = []
  for (const [index, child] of old?.children.entries() ?? []) {
    const name = child.key?.name as string
    const value = Object.hasOwn(values, name) ? (values[name] ?? null) : undefined
    if (value !== null) members.push({ name, ...layout.item(child, index, value) })
  }
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined || members.some((present) => present.name === name)) continue
    const place = members.findIndex((present) => present.name > name)
    members.splice(place === -1 ? members.length : place, 0, { name, ...layout.member(name, value) })
  }
  return layout.container("{}", members, CELL_DEPTH, old)
}

const newId = (taken: Set<unknown>): string => {
  const id = randomBytes(4).toString("hex")
  if (taken.has(id)) return newId(taken)
  taken.add(id)
  return id
}

export const storeCells = ({ json, root, cells, needsIds }: Notebook, revised: ReadonlyArray<Revised>): string => {
  const layout = new JsonLayout(json, root)
  const ids = new Set(cells.map(({ id }) => id))
  const usesLists = cells.length === 0 || cells.some(({ node }) => json[member(node, "source")?.start ?? 0] === "[")
  const itemOf = (cell: Revised): Item => {
    const { old, type, lines } = cell
    if (old) {
      const text = storeMembers(layout, changedValues(layout, json, cell, old), old.node)
      return { text, index: old.number - 1 }
    }
    const text = storeMembers(layout, {
      cell_type: `"${type}"`,
      id: needsIds ? `"${newId(ids)}"` : undefined,
      metadata: "{}",
      source: newSource(layout, lines, usesLists),
      ...(type === "code" && NOT_RUN),
    })
    return { text }
  }
  const list = member(root, "cells") as JsonNode
  return json.slice(0, list.start) + layout.container("[]", revised.map(itemOf), 1, list) + json.slice(list.end)
}
