/** Documents with their headings, fact counts and links. One too large for a page goes on in the next. */

import { referencesOf } from "../../domain/links.ts"
import { Trait } from "../../domain/rank.ts"
import type { FileMap, MappedDocument } from "../../services/fact-index.ts"
import { cursorOf, documentsFrom, type Position, roomFor, sizeOf } from "./pages.ts"
import { factRows } from "./tables.ts"
import type { View } from "./view.ts"

export const fileMap = (view: View, start: Position, room: number): FileMap => {
  const documents: Array<MappedDocument> = []
  let left = roomFor(room)
  for (const { layout, skip } of documentsFrom(view, start)) {
    const { path, version } = layout
    const facts = layout.places.map(([fact]) => fact).filter((fact) => view.visible[fact])
    const linking = facts.filter((fact) => (view.columns.traits[fact] ?? 0) & Trait.linking)
    const headings = layout.sections.filter(({ table }) => !table).map(({ title }) => title)
    const links = [...new Set(factRows(view.index, linking).flatMap(({ text }) => referencesOf(text, false).links))]
    const part = (end: number): MappedDocument => ({
      path,
      version,
      factCount: facts.length,
      headings: headings.slice(skip, end),
      links: links.slice(Math.max(0, skip - headings.length), Math.max(0, end - headings.length)),
    })
    const count = headings.length + links.length
    let end = count
    let size = sizeOf(part(end))
    if (size > left && documents.length > 0) return { documents, nextCursor: cursorOf({ path, skip }) }
    while (size > left && end > skip + 1) {
      end = skip + Math.ceil((end - skip) / 2)
      size = sizeOf(part(end))
    }
    documents.push(part(end))
    if (end < count) return { documents, nextCursor: cursorOf({ path, skip: end }) }
    left -= size
  }
  return { documents }
}
