/** The graph of facts. Those that share a tag, value or name link to one node, so edges grow only as facts do. */
import type { Budget } from "../../../domain/budget/budget.ts"
import { memoized } from "../../../domain/memoized.ts"
import { nameTerm } from "../../domain/analysis.ts"
import { linkKey, linkName, referencesOf } from "../../domain/links.ts"
import { factOf } from "../../domain/rank.ts"
import type { Graph, GraphEdge, GraphNode } from "../../services/facts.ts"
import { asListItem, cursorOf, documentsFrom, factsFrom, meterForItems, type Position } from "./pages.ts"
import { type FactRow, tuples } from "./tables.ts"
import type { View } from "./view.ts"

const documentNode = (path: string): GraphNode => ({ id: `document:${path}`, type: "document", label: path, path })
const node = (type: GraphNode["type"], label: string): GraphNode => ({ id: `${type}:${label}`, type, label })

/** Of the documents that the caller may read, the one with the shortest path that ends in the target. */
const resolve = (view: View, target: string): GraphNode => {
  const key = `/${linkKey(target).replace(/^\.?\//, "")}`
  const source = `(SELECT id, path FROM documents d WHERE space = ? AND name = ?
    AND EXISTS (SELECT 1 FROM layouts WHERE document = d.id AND at <= ?) ORDER BY length(path), path)`
  const named = tuples<[number, string]>(view.index, "id, path", source, [
    view.access.space,
    linkName(target),
    view.time,
  ])
  const found = named.find(([id, path]) => view.readable[id] && `/${linkKey(path)}`.endsWith(key))
  return found ? documentNode(found[1]) : node("link", target)
}

type Reference = { readonly end: GraphNode } & Pick<GraphEdge, "type" | "label">

/** Gives a function that finds the nodes that a fact refers to. A name counts only if two visible facts have it. */
const referenceFinder = (view: View): ((fact: FactRow) => ReadonlyArray<Reference>) => {
  const targetOf = memoized((target: string) => resolve(view, target))
  const isShared = memoized((name: string) => {
    const postings = view.postings.of(view.index, view.access.space, nameTerm(name))
    return postings.filter((entry) => view.visible[factOf(entry)]).length > 1
  })
  return ({ text, code }) => {
    const { links, tags, properties, names } = referencesOf(text, code === 1)
    return [
      ...links.map((target): Reference => ({ type: "link", end: targetOf(target) })),
      ...tags.map((tag): Reference => ({ type: "tag", end: node("tag", tag) })),
      ...properties.map(([label, value]): Reference => ({ type: "property", label, end: node("value", value) })),
      ...names.filter(isShared).map((name): Reference => ({ type: "name", end: node("name", name) })),
    ]
  }
}

export const graph = (view: View, start: Position, budget: Budget): Graph => {
  const nodes = new Map<string, GraphNode>()
  const edges: Array<GraphEdge> = []
  const meter = meterForItems(budget)
  const findReferences = referenceFinder(view)

  /** False if the page is full. The first item is always added, so that paging moves on. */
  const add = (ends: ReadonlyArray<GraphNode>, newEdges: ReadonlyArray<GraphEdge>): boolean => {
    const newNodes = ends.filter(({ id }) => !nodes.has(id))
    if (!meter.take([...newNodes, ...newEdges].map(asListItem).join(""))) {
      if (nodes.size > 0) return false
      meter.spendAll()
    }
    for (const each of newNodes) nodes.set(each.id, each)
    edges.push(...newEdges)
    return true
  }
  const page = (next?: Position): Graph => ({ nodes: [...nodes.values()], edges, nextCursor: next && cursorOf(next) })

  for (const { layout, skip } of documentsFrom(view, start)) {
    const { path } = layout
    const document = documentNode(path)
    for (const row of factsFrom(view, layout, skip)) {
      const fact: GraphNode = { id: row.id, type: "fact", label: row.text, path, line: row.line }
      const references = findReferences(row)
      const fits = add(
        [document, fact, ...references.map(({ end }) => end)],
        [
          { from: document.id, to: fact.id, type: "contains" },
          ...references.map(({ end, ...edge }) => ({ from: fact.id, to: end.id, ...edge })),
        ],
      )
      if (!fits) return page({ path, skip: row.place })
    }
    if (!nodes.has(document.id) && !add([document], [])) return page({ path, skip: layout.places.length })
  }
  return page()
}
