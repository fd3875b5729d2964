/** Paragraphs, headings, lists and tables as Markdown. */
import { type InlineContext, inlineText, SKIPPED } from "./inline.ts"
import type { CountItem } from "./numbering.ts"
import type { Role } from "./styles.ts"
import { child, type Element, property } from "./xml.ts"

/** Word's own limit. */
const MAX_COLUMNS = 63
const MAX_HEADING = 6

export interface Rules {
  readonly roleOf: (paragraph: Element) => Role
  readonly countItem: CountItem
}

export interface Block {
  readonly text: string
  readonly isItem?: boolean
}

/** Looks through wrappers, such as content controls and tracked insertions. */
const find = (element: Element, names: ReadonlyArray<string>): Array<Element> => {
  if (names.includes(element.name)) return [element]
  return SKIPPED.has(element.name) ? [] : element.children.flatMap((inner) => find(inner, names))
}

const emptyCells = (count: number): Array<string> =>
  Array.from({ length: Math.min(Math.max(count, 0), MAX_COLUMNS) }, () => "")

export const joinBlocks = (blocks: ReadonlyArray<Block>): string =>
  blocks
    .map(({ text, isItem }, at) => (at === 0 ? "" : isItem && blocks[at - 1]?.isItem ? "\n" : "\n\n") + text)
    .join("")

export class BlockReader implements InlineContext {
  readonly links: InlineContext["links"]
  readonly #rules: Rules

  constructor(rules: Rules, links: InlineContext["links"]) {
    this.#rules = rules
    this.links = links
  }

  blocks(parent: Element): string {
    return joinBlocks(this.read(parent))
  }

  read(element: Element): Array<Block> {
    const toBlock = (block: Element): Block => {
      if (block.name === "altChunk") return { text: "[Embedded file, not read]" }
      return block.name === "p" ? this.#paragraph(block) : { text: this.#table(block) }
    }
    return find(element, ["p", "tbl", "altChunk"])
      .map(toBlock)
      .filter(({ text }) => text !== "")
  }

  #paragraph(paragraph: Element): Block {
    const { heading, listId, listLevel } = this.#rules.roleOf(paragraph)
    const isDeleted = child(child(child(paragraph, "pPr"), "rPr"), "del") !== undefined
    const item = listId && !isDeleted ? this.#rules.countItem(listId, listLevel) : undefined
    const words = inlineText(paragraph, this).trimEnd().replace(/^\n+/, "")
    if (!words) return { text: "" }
    const text = item?.label ? `${item.label} ${words}` : words
    if (heading) return { text: `${"#".repeat(Math.min(heading, MAX_HEADING))} ${text.replaceAll("\n", " ")}` }
    return item ? { text: "   ".repeat(item.level) + text, isItem: true } : { text }
  }

  /** A merged cell's text is in its first place, and its other places are empty. */
  #cells(row: Element): Array<string> {
    const cells = find(row, ["tc"]).flatMap((cell) => [
      this.blocks(cell).replaceAll("|", "\\|").replace(/\n+/g, "<br>"),
      ...emptyCells(Number(property(child(cell, "tcPr"), "gridSpan") ?? 1) - 1),
    ])
    return [...emptyCells(Number(property(child(row, "trPr"), "gridBefore") ?? 0)), ...cells]
  }

  #table(table: Element): string {
    const rows = find(table, ["tr"])
      .filter((row) => !child(child(row, "trPr"), "del"))
      .map((row) => this.#cells(row))
    const [first, ...rest] = rows
    if (!first) return ""
    const width = rows.reduce((most, row) => Math.max(most, row.length), 0)
    const header = Array.from({ length: width }, (_, at) => first[at] ?? "")
    return [header, header.map(() => "---"), ...rest].map((cells) => `| ${cells.join(" | ")} |`).join("\n")
  }
}
