/**
 * Visits HTML in document order, with every element closed in turn. The parser of htmlparser2 searches its whole stack
 * at each tag, and leaves a cell open behind an unclosed <font>, so only its tokenizer is used.
 */
import { Tokenizer } from "htmlparser2"
import type { Close } from "./writer.ts"

/** Beyond these depths, elements give up their structure and keep their text. */
const MAX_DEPTH = 10_000
const MAX_TABLE_DEPTH = 16

export type Attributes = Readonly<Record<string, string | undefined>>

export interface Visitor {
  /** What it returns is called where the element ends. */
  open(name: string, attributes: Attributes): Close | undefined
  text(text: string): void
}

export const names = (list: string): ReadonlySet<string> => new Set(list.split(" "))

const VOID = names("area base br col embed frame hr img input link meta param source track wbr")
const TABLE_PARTS = names("table caption thead tbody tfoot tr td th")
const NEVER_TEXT = names("script style")

/** A start tag ends the open elements in `ends`, looking no further out than the nearest of `within`. */
const IMPLIED = new Map(
  (
    [
      ["li", "li", "ul ol menu table"],
      ["dt dd", "dt dd", "dl table"],
      ["td th", "td th caption", "table"],
      ["tr", "tr td th caption", "table"],
      ["thead tbody tfoot", "thead tbody tfoot tr td th caption", "table"],
      ["option", "option", "select"],
      ["a", "a", "table"],
      ["h1 h2 h3 h4 h5 h6", "p h1 h2 h3 h4 h5 h6", "table"],
      ["p div ul ol dl pre blockquote table section", "p", "table"],
    ] as const
  ).flatMap(([starts, ends, within]) =>
    starts.split(" ").map((name) => [name, { ends: ends.split(" "), within: within.split(" ") }] as const),
  ),
)

class OpenElements {
  readonly #visitor: Visitor
  readonly #stack: Array<{ readonly depths: Array<number>; readonly close: Close | undefined }> = []
  /** Where each name stands in the stack, so that no tag needs a search. */
  readonly #depths = new Map<string, Array<number>>()

  constructor(visitor: Visitor) {
    this.#visitor = visitor
  }

  start(name: string, attributes: Attributes, selfClosing: boolean): void {
    const implied = IMPLIED.get(name)
    if (implied) {
      let limit = -1
      for (const outer of implied.within) limit = Math.max(limit, this.#nearest(outer))
      for (const ended of implied.ends) if (this.#nearest(ended) > limit) this.closeFrom(this.#nearest(ended))
    }
    const depths = this.#depths.get(name) ?? []
    const tooDeep = name === "table" && depths.length >= MAX_TABLE_DEPTH
    const close = this.#visitor.open(tooDeep ? "div" : name, attributes)
    if (VOID.has(name) || ((selfClosing || this.#stack.length >= MAX_DEPTH) && !NEVER_TEXT.has(name))) close?.()
    else {
      if (depths.push(this.#stack.length) === 1) this.#depths.set(name, depths)
      this.#stack.push({ depths, close })
    }
  }

  end(name: string): void {
    const depth = /^h[1-6]$/.test(name)
      ? Math.max(...["h1", "h2", "h3", "h4", "h5", "h6"].map((heading) => this.#nearest(heading)))
      : this.#nearest(name)
    // A stray end tag in a cell does not reach out of its table.
    const limit = TABLE_PARTS.has(name) ? this.#nearest("table") : Math.max(this.#nearest("td"), this.#nearest("th"))
    if (depth >= Math.max(limit, 0)) this.closeFrom(depth)
    else if (name === "p" || name === "br") this.#visitor.open(name, {})?.()
  }

  closeFrom(depth: number): void {
    while (this.#stack.length > depth) {
      const element = this.#stack.pop()
      element?.depths.pop()
      element?.close?.()
    }
  }

  #nearest(name: string): number {
    return this.#depths.get(name)?.at(-1) ?? -1
  }
}

export const walk = (html: string, visitor: Visitor): void => {
  const elements = new OpenElements(visitor)
  let text = ""
  let tag = ""
  let attributes: Record<string, string> = {}
  let key = ""
  let value = ""
  const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase()
  const flush = (): void => {
    if (text) visitor.text(text)
    text = ""
  }
  const ignore = (): void => {}
  const tokenizer = new Tokenizer(
    {},
    {
      ontext: (start, end) => {
        text += html.slice(start, end)
      },
      ontextentity: (code) => {
        text += String.fromCodePoint(code)
      },
      onopentagname: (start, end) => {
        flush()
        tag = nameAt(start, end)
        attributes = {}
      },
      onattribname: (start, end) => {
        key = nameAt(start, end)
      },
      onattribdata: (start, end) => {
        value += html.slice(start, end)
      },
      onattribentity: (code) => {
        value += String.fromCodePoint(code)
      },
      onattribend: () => {
        attributes[key] ??= value
        value = ""
      },
      onopentagend: () => elements.start(tag, attributes, false),
      onselfclosingtag: () => elements.start(tag, attributes, true),
      onclosetag: (start, end) => {
        flush()
        elements.end(nameAt(start, end))
      },
      oncdata: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onprocessinginstruction: ignore,
      onend: ignore,
    },
  )
  tokenizer.write(html)
  tokenizer.end()
  flush()
  elements.closeFrom(0)
}
