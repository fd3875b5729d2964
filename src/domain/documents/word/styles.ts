/** What a paragraph is, by its own properties and those of its styles. */
import { attribute, child, children, type Element, property } from "./xml.ts"

/** Styles may be based on each other in a circle. */
const MAX_ANCESTORS = 20
const BODY_TEXT_LEVEL = 9

export interface Role {
  /** From 1, or 0 for other text. */
  readonly heading: number
  readonly listId: string | undefined
  readonly listLevel: number
}

/** A built-in style has its English name in every language. */
const outlineLevelByName = (style: Element | undefined): string | undefined => {
  const name = property(style, "name")?.toLowerCase() ?? ""
  if (name === "title") return "0"
  return /^heading [1-9]$/.test(name) ? `${Number(name.at(-1)) - 1}` : undefined
}

export const roleReader = (styles: Element | undefined): ((paragraph: Element) => Role) => {
  const byId = new Map(children(styles, "style").map((style) => [attribute(style, "styleId") ?? "", style]))
  const styleNamed = (id: string | undefined): Element | undefined => (id ? byId.get(id) : undefined)
  return (paragraph) => {
    const sources = [paragraph]
    let style = styleNamed(property(child(paragraph, "pPr"), "pStyle"))
    for (; style && sources.length <= MAX_ANCESTORS; style = styleNamed(property(style, "basedOn"))) sources.push(style)
    const nearest = (read: (source: Element) => string | undefined): string | undefined =>
      sources.map(read).find((value) => value !== undefined)
    const ofList = (name: string): string | undefined =>
      nearest((source) => property(child(child(source, "pPr"), "numPr"), name))
    const level = Number(
      nearest((source) => property(child(source, "pPr"), "outlineLvl") ?? outlineLevelByName(source)),
    )
    return {
      heading: level >= 0 && level < BODY_TEXT_LEVEL ? level + 1 : 0,
      listId: ofList("numId"),
      listLevel: Number(ofList("ilvl") ?? 0),
    }
  }
}
