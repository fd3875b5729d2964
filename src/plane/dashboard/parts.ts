/** The pieces that the dashboard's sections share. */
import { type Content, type Html, markup } from "../pages/html.ts"

/** What every section needs to write its links and forms. */
export interface View {
  readonly home: string
  readonly csrf: string
  readonly query: URLSearchParams
  readonly now: number
  /** An agent's name, or the id itself if it is no agent's. */
  readonly nameOf: (id: string) => string
}

export const withQuery = (path: string, query: URLSearchParams): string => (query.size > 0 ? `${path}?${query}` : path)

/** A link to a section, with one parameter changed and the others kept. */
export const link = (view: View, section: string, name: string, value: number | undefined, label: string): Html => {
  const query = new URLSearchParams(view.query)
  if (value === undefined) query.delete(name)
  else query.set(name, String(value))
  return markup`<a href="${withQuery(view.home, query)}#${section}">${label}</a>`
}

/** Its address keeps the query, so that the operator comes back to the same search and page. */
export const form = (view: View, path: string, fields: Content): Html =>
  markup`<form method="post" action="${withQuery(view.home + path, view.query)}"><input type="hidden" name="csrf" value="${view.csrf}">${fields}</form>`

export const section = (id: string, title: string, note: Content, body: Content): Html =>
  markup`<section id="${id}"><h2>${title} <small>${note}</small></h2>${body}</section>`

export const hint = (content: Content): Html => markup`<p class="soft">${content}</p>`

export const badge = (tone: "good" | "warn" | "bad" | "soft", label: string): Html =>
  markup`<span class="badge ${tone}">${label}</span>`

export const count = (value: number): string => value.toLocaleString("en-US")

export const time = (iso: string, unit: "minute" | "second" = "minute"): Html =>
  markup`<time datetime="${iso}">${iso.slice(0, unit === "minute" ? 16 : 19).replace("T", " ")}</time>`

/** On a phone each row becomes a block, and its cells show their labels. A cell that is `undefined` takes no room. */
export const table = (labels: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<Content>>): Html => {
  const cell = (content: Content, column: number): Html =>
    markup`<td data-label="${labels[column]}">${content !== undefined && markup`<div>${content}</div>`}</td>`
  return markup`<table><thead><tr>${labels.map((label) => markup`<th>${label}</th>`)}</tr></thead>
<tbody>${rows.map((row) => markup`<tr>${row.map(cell)}</tr>\n`)}</tbody></table>`
}

/** One page of a section's items. The parameter that holds the page's number is named after the section. */
export const paged = <A>(
  view: View,
  id: string,
  items: ReadonlyArray<A>,
  size: number,
  show: (items: ReadonlyArray<A>) => Content,
): Html => {
  const last = Math.max(1, Math.ceil(items.length / size))
  const page = Math.min(last, Math.max(1, Math.trunc(Number(view.query.get(id))) || 1))
  const pager = markup`<nav class="pager">${page > 1 && link(view, id, id, page - 1, "Previous")}
<small>Page ${page} of ${last}</small>${page < last && link(view, id, id, page + 1, "Next")}</nav>`
  return markup`${show(items.slice((page - 1) * size, page * size))}${last > 1 && pager}`
}
