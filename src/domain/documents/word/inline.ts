/** The text of a paragraph. An element that is not named here gives the text inside it, so that none is lost. */
import { hex } from "dingbat-to-unicode"
import { attribute, child, children, type Element, isOn, property } from "./xml.ts"

export interface InlineContext {
  /** Addresses, by the id of their relation. */
  readonly links: ReadonlyMap<string | undefined, string>
  /** The paragraphs of a text box. */
  readonly blocks: (parent: Element) => string
}

interface Span {
  text: string
  /** What goes around the text, such as `**`. */
  readonly mark: string
}

/** Properties, and text that a tracked change has removed. */
export const SKIPPED: ReadonlySet<string> = new Set(["pPr", "rPr", "sdtPr", "del", "moveFrom"])

export const NOTE_LABELS = { footnote: "^", endnote: "^end", comment: "^comment" } as const

/** One mark for a run: the one that changes its meaning most. */
const markOf = (run: Element): string => {
  const format = child(run, "rPr")
  const position = property(format, "vertAlign")
  if (!child(run, "t")) return ""
  if (isOn(format, "strike") || isOn(format, "dstrike")) return "~~"
  if (position === "superscript") return "^"
  if (position === "subscript") return "~"
  if (isOn(format, "b")) return "**"
  return isOn(format, "i") ? "*" : ""
}

const marked = ({ text, mark }: Span): string => {
  const words = text.trim()
  return mark && words ? text.replace(words, () => mark + words + mark) : text
}

/** Symbol fonts put their characters at U+F000 and up. */
const symbol = (element: Element): string => {
  const code = (attribute(element, "char") ?? "").replace(/^F0/i, "")
  return hex(attribute(element, "font") ?? "", code)?.string ?? "\ufffd"
}

const picture = (description: string | undefined): string => (description ? `[Image: ${description}]` : "[Image]")

const grouped = (text: string): string => (text.length > 1 ? `(${text})` : text)

/** Equations are written on one line, as `(a+b)/2` or `x^2`. */
const mathText = (element: Element, read: (element: Element | undefined) => string): string | undefined => {
  const part = (name: string): string => grouped(read(child(element, name)))
  const sign = (name: string, usual: string): string => property(child(element, `${element.name}Pr`), name) ?? usual
  const each = (name: string, separator: string): string => children(element, name).map(read).join(separator)
  const script = (prefix: string): string => {
    const text = element.children.map(read).join("")
    return text && prefix + grouped(text)
  }
  switch (element.name) {
    case "f":
      return `${part("num")}/${part("den")}`
    case "sup":
      return script("^")
    case "sub":
    case "lim":
      return script("_")
    case "rad":
      return `${part("deg") && `root${part("deg")}`}√${part("e")}`
    case "d":
      return sign("begChr", "(") + each("e", sign("sepChr", "|")) + sign("endChr", ")")
    case "nary":
      return `${sign("chr", "∫")}${each("sub", "")}${each("sup", "")} ${each("e", "")}`
    case "func":
      return `${each("fName", "")} ${each("e", "")}`
    case "acc":
      return part("e") + sign("chr", "\u0302")
    case "m":
      return each("mr", "; ")
    case "mr":
    case "eqArr":
      return each("e", ", ")
  }
  return undefined
}

/** Undefined for an element that only holds others. */
const ownText = (element: Element, context: InlineContext): string | undefined => {
  const read = (part: Element | undefined): string =>
    part ? (ownText(part, context) ?? inlineText(part, context)) : ""
  const reference = (label: string): string => `[${label}${attribute(element, "id")}]`
  if (SKIPPED.has(element.name)) return ""
  switch (element.name) {
    case "t":
      return element.text
    case "tab":
    case "ptab":
      return "\t"
    case "br":
    case "cr":
      return "\n"
    case "noBreakHyphen":
      return "-"
    case "sym":
      return symbol(element)
    case "checkBox":
      return isOn(element, child(element, "checked") ? "checked" : "default") ? "☒" : "☐"
    case "ruby":
      return `${read(child(element, "rubyBase"))}(${read(child(element, "rt"))})`
    case "hyperlink": {
      const address = context.links.get(attribute(element, "id"))
      const anchor = attribute(element, "anchor")
      return address && `[${inlineText(element, context)}](${address}${anchor ? `#${anchor}` : ""})`
    }
    case "footnoteReference":
      return reference(NOTE_LABELS.footnote)
    case "endnoteReference":
      return reference(NOTE_LABELS.endnote)
    case "commentReference":
      return reference(NOTE_LABELS.comment)
    // Its children are the same content in several forms.
    case "AlternateContent":
      return read(child(element, "Fallback")) || read(child(element, "Choice"))
    case "txbxContent":
      return `\n${context.blocks(element)}\n`
    case "inline":
    case "anchor":
      return inlineText(element, context) || picture(attribute(child(element, "docPr"), "descr"))
    case "imagedata":
      return picture(attribute(element, "title"))
    case "chart":
      return "[Chart, not read]"
    case "relIds":
      return "[Diagram, not read]"
    case "OLEObject":
      return "[Embedded file, not read]"
    case "oMath":
      return `$${inlineText(element, context)}$`
  }
  return mathText(element, read)
}

export const inlineText = (parent: Element, context: InlineContext): string => {
  const spans: Array<Span> = []
  const add = (element: Element, mark: string): void => {
    const text = ownText(element, context)
    const last = spans.at(-1)
    if (text === undefined) {
      const innerMark = element.name === "r" ? markOf(element) : mark
      for (const inner of element.children) add(inner, innerMark)
    }
    // Word splits runs anywhere, even inside a word.
    else if (last?.mark === mark) last.text += text
    else if (text) spans.push({ text, mark })
  }
  for (const element of parent.children) add(element, "")
  return spans.map(marked).join("")
}
