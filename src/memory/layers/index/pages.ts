/** The documents in view, by path, for results that come in pages. */
import { READABLE } from "../store/schema.ts"
import { type FactRow, factRows, type Layout, layoutsAt, list } from "./tables.ts"
import { IN_SCOPE, type View } from "./view.ts"

const DOCUMENT_STEP = 32
const FACT_STEP = 128
/** What a page takes besides its items and the path in its cursor. */
const FRAME = 100

/** A document, and how many of its items earlier pages held. It tells nothing of hidden documents. */
export interface Position {
  readonly path: string
  readonly skip: number
}

export const cursorOf = ({ path, skip }: Position): string => `${skip}:${path}`

export const positionOf = (cursor: string = "0:"): Position | undefined => {
  const [, skip, path] = /^(\d{1,9}):(.*)$/s.exec(cursor) ?? []
  return path === undefined ? undefined : { path, skip: Number(skip) }
}

/** The characters that an item takes in a list within formatted JSON. */
export const sizeOf = (item: unknown): number => JSON.stringify([[item]], null, 2).length - 10

/** The room for items, less the longest cursor. */
export const roomFor = (room: number): number => room - FRAME - 2048

export function* documentsFrom(view: View, start: Position): Generator<{ layout: Layout; skip: number }> {
  for (let from = start.path, seen = 0; ; ) {
    // The index is walked from the cursor: a unary plus keeps the scope's lower bound from being used instead.
    const documents = list<[number, string]>(
      view.store,
      `SELECT group_concat(json_array(id, path)) AS value FROM (SELECT id, path FROM documents d
         WHERE ${READABLE} AND +${IN_SCOPE} AND d.path >= max(:from, :scope) AND d.id <> :seen
         ORDER BY d.path LIMIT ${DOCUMENT_STEP})`,
      { ...view.access, from, seen },
    )
    if (documents.length === 0) return
    for (const [id, path] of documents) {
      const layout = layoutsAt(view.index, [id], view.time).get(id)
      if (layout) yield { layout, skip: path === start.path ? start.skip : 0 }
      from = path
      seen = id
    }
  }
}

/** The visible facts of a document from a place on, read as they are needed. */
export function* factsFrom(
  view: View,
  layout: Layout,
  skip: number,
): Generator<FactRow & { line: number; place: number }> {
  for (let start = skip; start < layout.places.length; start += FACT_STEP) {
    const places = layout.places.slice(start, start + FACT_STEP)
    const numbers = places.map(([fact]) => fact)
    for (const [offset, row] of factRows(view.index, numbers).entries())
      if (view.visible[row.n]) yield { ...row, line: places[offset]?.[1] ?? 0, place: start + offset }
  }
}
