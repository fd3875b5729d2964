/** The graph. Facts that share a tag, value or name meet at one node, so edges grow with the facts and not their pairs. */

import { nameTerm } from "../../domain/analysis.ts"
import { linkKey, linkName, referencesOf } from "../../domain/links.ts"
import { factOf } from "../../domain/rank.ts"
import type { Graph, GraphEdge, GraphNode } from "../../services/fact-index.ts"
import { cursorOf, documentsFrom, factsFrom, type Position, roomFor, sizeOf } from "./pages.ts"
import { type FactRow, list } from "./tables.ts"
import type { View } from "./view.ts"

const documentNode = (path: string): GraphNode => ({ id: `document:${path}`, type: "document", label: path, path })
const node = (type: GraphNode["type"], label: string): GraphNode => ({ id: `${type}:${label}`, type, label })

const remembered = <A>(compute: (key: string) => A): ((key: string) => A) => {
  const known = new Map<string, A>()
  return (key) => {
    const value = known.get(key) ?? compute(key)
    known.set(key, value)
    return value
  }
}

/** The document in view whose path ends with the target, the shortest first. */
const resolve = (view: View, target: string): GraphNode => {
  const key = `/${linkKey(target).replace(/^\.?\//, "")}`
  const found = list<[number, string]>(
    view.index,
    `SELECT group_concat(json_array(id, path)) AS value FROM (SELECT id, path FROM documents d
       WHERE space = ? AND name = ? AND EXISTS (SELECT 1 FROM layouts WHERE document = d.id AND at <= ?)
       ORDER BY length(path), path)`,
    [view.space, linkName(target), view.time],
  ).find(([id, path]) => view.readable[id] && `/${linkKey(path)}`.endsWith(key))
  return found ? documentNode(found[1]) : node("link", target)
}

export const graph = (view: View, start: Position, room: number): Graph => {
  const nodes = new Map<string, GraphNode>()
  const edges: Array<GraphEdge> = []
  let left = roomFor(room)
  const postings = (term: string): Uint32Array => view.postings.of(view.index, view.space, term)
  const isShared = remembered((name) => postings(nameTerm(name)).filter((at) => view.visible[factOf(at)]).length > 1)
  const targetOf = remembered((target) => resolve(view, target))

  const referred = ({ text, code }: FactRow): Array<{ end: GraphNode } & Pick<GraphEdge, "type" | "label">> => {
    const { links, tags, properties, names } = referencesOf(text, code === 1)
    return [
      ...links.map((target) => ({ type: "link" as const, end: targetOf(target) })),
      ...tags.map((tag) => ({ type: "tag" as const, end: node("tag", tag) })),
      ...properties.map(([label, value]) => ({ type: "property" as const, label, end: node("value", value) })),
      ...names.filter(isShared).map((name) => ({ type: "name" as const, end: node("name", name) })),
    ]
  }
  /** False if the page is full. */
  const add = (ends: ReadonlyArray<GraphNode>, more: ReadonlyArray<GraphEdge>): boolean => {
    const fresh = ends.filter(({ id }) => !nodes.has(id))
    left -= [...fresh, ...more].reduce((sum, item) => sum + sizeOf(item), 0)
    if (left < 0 && nodes.size > 0) return false
    for (const each of fresh) nodes.set(each.id, each)
    edges.push(...more)
    return true
  }
  const page = (next?: Position): Graph => ({
    nodes: [...nodes.values()],
    edges,
    ...(next && { nextCursor: cursorOf(next) }),
  })

  for (const { layout, skip } of documentsFrom(view, start)) {
    const { path } = layout
    const document = documentNode(path)
    for (const row of factsFrom(view, layout, skip)) {
      const fact: GraphNode = { id: row.id, type: "fact", label: row.text, path, line: row.line }
      const references = referred(row)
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
