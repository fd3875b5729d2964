/** Documents with their headings, fact counts and links. One too large for a page goes on in the next. */
import type { Budget } from "../../../domain/budget/budget.ts"
import { referencesOf } from "../../domain/links.ts"
import { Trait } from "../../domain/rank.ts"
import type { FileMap, MappedDocument } from "../../services/facts.ts"
import { asListItem, cursorOf, documentsFrom, meterForItems, type Position } from "./pages.ts"
import { factRows } from "./tables.ts"
import type { View } from "./view.ts"

export const fileMap = (view: View, start: Position, budget: Budget): FileMap => {
  const documents: Array<MappedDocument> = []
  const meter = meterForItems(budget)
  for (const { layout, skip } of documentsFrom(view, start)) {
    const { path, version } = layout
    const facts = layout.places.map(([fact]) => fact).filter((fact) => view.visible[fact])
    const linking = facts.filter((fact) => (view.columns.traits[fact] ?? 0) & Trait.linking)
    const headings = layout.sections.filter(({ table }) => !table).map(({ title }) => title)
    const links = [...new Set(factRows(view.index, linking).flatMap(({ text }) => referencesOf(text, false).links))]
    // A document's items are its headings and then its links.
    const part = (end: number): MappedDocument => ({
      path,
      version,
      factCount: facts.length,
      headings: headings.slice(skip, end),
      links: links.slice(Math.max(0, skip - headings.length), Math.max(0, end - headings.length)),
    })
    const count = headings.length + links.length
    const whole = part(count)
    if (meter.take(asListItem(whole))) {
      documents.push(whole)
      continue
    }
    if (documents.length > 0) return { documents, nextCursor: cursorOf({ path, skip }) }
    const end = meter.left.mostThatFit(count, (each) => asListItem(part(each)), skip + 1)
    documents.push(part(end))
    if (end < count) return { documents, nextCursor: cursorOf({ path, skip: end }) }
    meter.spendAll()
  }
  return { documents }
}
