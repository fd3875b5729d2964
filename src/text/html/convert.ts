/** HTML as Markdown or plain text, in one pass and without a document tree. */
import { codeBlock, codeSpan, escapeText, linkTarget } from "./markdown.ts"
import { codeOf, languageOf, type Preformatted, withinPre } from "./pre.ts"
import { replaceEach } from "./replace.ts"
import { Table } from "./table.ts"
import { type Attributes, names, type Visitor, walk } from "./walk.ts"
import { Budget, type Close, Writer } from "./writer.ts"

const MAX_OUTPUT = 32 * 2 ** 20

const UNSEEN = names("script style template svg noembed noframes datalist")
const PARAGRAPHS = names(
  "p title address article aside details dialog dl fieldset figure footer form header hgroup main nav section caption",
)
const LINES = names("div center dt dd figcaption legend summary option textarea")
const SPACED = names("button label select input")
const MARKS = new Map<string, readonly [string, string]>([
  ...["b", "strong"].map((name) => [name, ["**", "**"]] as const),
  ...["i", "em"].map((name) => [name, ["*", "*"]] as const),
  ...["s", "del", "strike"].map((name) => [name, ["~~", "~~"]] as const),
  ...["sub", "sup"].map((name) => [name, [`<${name}>`, `</${name}>`]] as const),
])

const collapse = (text: string): string => replaceEach(text, /\s{2,}|[^\S ]/g, () => " ")

class Converter implements Visitor {
  readonly #markdown: boolean
  readonly #budget = new Budget(MAX_OUTPUT)
  readonly #marked = new Set<string>()
  #out = new Writer(this.#budget)
  #base: string
  #rebased = false
  #unseen = false
  #inCode = false
  /** The text of the open code span that is not written yet. */
  #code = ""
  #pre: Preformatted | undefined
  /** The language that a wrapper names for the code block within it. */
  #language = ""
  #list: { next: number | undefined; readonly step: number } | undefined
  #table: Table | undefined

  constructor(url: string, markdown: boolean) {
    this.#base = url
    this.#markdown = markdown
  }

  finish(): string {
    return this.#out.finish()
  }

  text(raw: string): void {
    if (this.#unseen) return
    if (this.#pre) this.#pre.pieces.push(raw)
    else if (this.#inCode) this.#code += raw
    else this.#words(raw, (words) => this.#escape(words))
  }

  open(name: string, attributes: Attributes): Close | undefined {
    if (this.#unseen) return undefined
    if (UNSEEN.has(name)) {
      this.#unseen = true
      return () => {
        this.#unseen = false
      }
    }
    if (this.#pre) return withinPre(this.#pre, name, attributes)
    if (name === "span" || (this.#inCode && MARKS.has(name))) return undefined
    this.#flushCode()
    const close = this.#element(name, attributes)
    if (!close || !this.#inCode) return close
    return () => {
      this.#flushCode()
      close()
    }
  }

  #element(name: string, attributes: Attributes): Close | undefined {
    switch (name) {
      case "a":
        return this.#link(attributes)
      case "code":
      case "kbd":
      case "samp":
      case "tt":
        return this.#codeSpan()
      case "pre":
      case "xmp":
        return this.#codeBlock(attributes)
      case "ul":
      case "ol":
      case "menu":
        return this.#openList(name === "ol", attributes)
      case "li":
        return this.#item(attributes)
      case "blockquote":
        return this.#block(2, () => (this.#markdown ? this.#out.indent("> ", "> ") : undefined))
      case "table":
        return this.#openTable()
      case "thead":
      case "tbody":
      case "tfoot":
        return () => this.#table?.endGroup()
      case "tr":
        this.#table?.endRow()
        return this.#table ? () => this.#table?.endRow() : this.#block(1)
      case "td":
      case "th":
        return this.#table ? this.#cell(this.#table, name === "th", attributes) : this.#block(1)
    }
    if (/^h[1-6]$/.test(name)) return this.#heading(Number(name[1]))
    if (PARAGRAPHS.has(name)) return this.#block(2)
    if (LINES.has(name)) return this.#block(1, () => this.#wrapper(attributes))
    const mark = MARKS.get(name)
    if (mark && this.#markdown) return this.#mark(mark[0], mark[1])
    this.#leaf(name, attributes)
    return SPACED.has(name) ? () => this.#out.space() : undefined
  }

  #leaf(name: string, { href, src, alt, title, type, checked }: Attributes): void {
    if (name === "br") this.#out.newline()
    else if (name === "hr") this.#out.block("---")
    else if (name === "sup") this.#out.write("^")
    else if (name === "img") this.#embed("!", alt ?? title ?? "", src)
    else if (/^(?:i?frame|video|audio|source|embed)$/.test(name) && src) this.#embed("", title ?? name, src)
    else if (name === "input" && type === "checkbox") this.#out.write(checked === undefined ? "[ ]" : "[x]")
    else if (name === "base" && href !== undefined && !this.#rebased) {
      this.#base = this.#absolute(href) ?? this.#base
      this.#rebased = true
    }
  }

  #words(raw: string, render: (words: string) => string): void {
    const text = collapse(raw)
    const words = text.trim()
    if (text.startsWith(" ")) this.#out.space()
    if (words) this.#out.write(render(words))
    if (text.endsWith(" ")) this.#out.space()
  }

  #escape(words: string): string {
    return this.#markdown
      ? escapeText(words, this.#out.atLineStart && !this.#marked.has("#"), this.#marked.has("["))
      : words
  }

  /** Undefined for what a reader cannot follow. */
  #absolute(href: string | undefined): string | undefined {
    const url = href === undefined ? null : URL.parse(href, this.#base)
    return url && !/^(?:data|javascript|blob|about):/.test(url.protocol) ? url.href : undefined
  }

  #block(lines: number, inside?: () => Close | undefined): Close {
    this.#out.break(lines)
    const close = inside?.()
    return () => {
      close?.()
      this.#out.break(lines)
    }
  }

  #wrapper(attributes: Attributes): Close | undefined {
    const language = languageOf(attributes)
    if (!language) return undefined
    this.#language = language
    return () => {
      this.#language = ""
    }
  }

  #mark(open: string, close: string): Close | undefined {
    if (this.#marked.has(open)) return undefined
    this.#marked.add(open)
    const end = this.#out.mark(open, close)
    return () => {
      end()
      this.#marked.delete(open)
    }
  }

  #link({ href }: Attributes): Close | undefined {
    const target = this.#markdown && this.#absolute(href)
    return target ? this.#mark("[", `](${linkTarget(target)})`) : undefined
  }

  #embed(sigil: string, label: string, src: string | undefined): void {
    const target = this.#markdown && this.#absolute(src)
    if (target) this.#out.write(`${sigil}[${escapeText(collapse(label).trim(), false, true)}](${linkTarget(target)})`)
    else if (sigil) this.text(label)
  }

  #heading(level: number): Close | undefined {
    if (this.#table) this.#table.holdsSections = true
    if (!this.#markdown || this.#marked.has("#")) return this.#block(2)
    return this.#block(2, () => {
      const closers = [this.#out.indent(`${"#".repeat(level)} `, ""), this.#out.oneLine()]
      this.#marked.add("#")
      return () => {
        for (const close of closers) close()
        this.#marked.delete("#")
      }
    })
  }

  #codeSpan(): Close | undefined {
    if (this.#inCode || !this.#markdown) return undefined
    this.#inCode = true
    return () => {
      this.#inCode = false
    }
  }

  #flushCode(): void {
    if (this.#code) this.#words(this.#code, codeSpan)
    this.#code = ""
  }

  #codeBlock(attributes: Attributes): Close {
    if (this.#table) this.#table.holdsSections = true
    const pre: Preformatted = { pieces: [], language: languageOf(attributes) || this.#language }
    this.#pre = pre
    return () => {
      this.#pre = undefined
      const code = codeOf(pre)
      if (code) this.#out.block(this.#markdown ? codeBlock(code, pre.language) : code)
    }
  }

  #openList(ordered: boolean, { start, reversed }: Attributes): Close {
    const outer = this.#list
    const first = Number.parseInt(start ?? "", 10)
    const given = !Number.isNaN(first)
    this.#list = { next: ordered ? (given ? first : 1) : undefined, step: given && reversed !== undefined ? -1 : 1 }
    return this.#block(outer ? 1 : 2, () => () => {
      this.#list = outer
    })
  }

  #item({ value }: Attributes): Close {
    let bullet = "- "
    if (this.#list?.next !== undefined) {
      const number = Number.parseInt(value ?? "", 10) || this.#list.next
      this.#list.next = number + this.#list.step
      bullet = `${number}. `
    }
    return this.#block(1, () => this.#out.indent(bullet, " ".repeat(bullet.length)))
  }

  #openTable(): Close {
    const outer = this.#table
    if (outer) outer.holdsTable = true
    const table = new Table(this.#budget)
    this.#table = table
    this.#out.break(2)
    return () => {
      this.#table = outer
      table.writeTo(this.#out, this.#markdown)
    }
  }

  #cell(table: Table, isHeader: boolean, { colspan, rowspan }: Attributes): Close {
    if (isHeader && table.inFirstRow) table.hasHeader = true
    const outer = this.#out
    this.#out = new Writer(this.#budget)
    return () => {
      table.addCell(this.#out.finish(), Number.parseInt(colspan ?? "1", 10), Number.parseInt(rowspan ?? "1", 10))
      this.#out = outer
    }
  }
}

/** Links are resolved against `url`. Throws `OutputTooLarge`. */
export const convertHtml = (html: string, url: string, format: "markdown" | "text"): string => {
  const converter = new Converter(url, format === "markdown")
  walk(
    replaceEach(html, /\r\n?|\0/g, (match) => (match === "\0" ? "" : "\n")),
    converter,
  )
  return converter.finish()
}
