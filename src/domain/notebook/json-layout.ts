/** Writes JSON in the layout of the file around it. */
import { itemStart, type JsonNode } from "./json-tree.ts"

/** An item of a list or a member of an object. */
export interface Item {
  readonly text: string
  /** Its old place, if it had one. It keeps the space before it. */
  readonly index?: number
}

const unicodeEscape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`

export class JsonLayout {
  readonly #json: string
  /** Empty in a file that is all on one line. */
  readonly #newline: string
  readonly #indent: string
  readonly #colon: string
  /** Whether the file writes all that is not ASCII as an escape. */
  readonly #escapesUnicode: boolean

  constructor(json: string, root: JsonNode) {
    const first = root.children[0] as JsonNode
    const space = json.slice(root.start + 1, itemStart(first))
    const keyAndColon = json.slice(itemStart(first), first.start)
    this.#json = json
    this.#newline = ["\r\n", "\n"].find((ending) => space.includes(ending)) ?? ""
    this.#indent = this.#newline && space.slice(space.lastIndexOf("\n") + 1)
    this.#colon = keyAndColon.slice(keyAndColon.lastIndexOf('"') + 1)
    this.#escapesUnicode = !/\P{ASCII}/u.test(json.slice(root.start)) && /(?<!\\)\\u(?!00[0-7])[\da-fA-F]{4}/.test(json)
  }

  /** The text as it is written between quotes. `escapes` has other spellings for some characters. */
  spell(text: string, escapes?: ReadonlyMap<string, string>): string {
    const spellOne = (character: string): string => {
      const isEscaped = this.#escapesUnicode && character > "\x7f"
      const usual = isEscaped ? character.split("").map(unicodeEscape).join("") : JSON.stringify(character).slice(1, -1)
      return escapes?.get(character) ?? usual
    }
    // In pieces, since a very long line would make a list larger than the heap.
    return text.replace(/.{1,4096}/gsu, (piece) => Array.from(piece, spellOne).join(""))
  }

  member(name: string, value: string): Item {
    return { text: `"${name}"${this.#colon}${value}` }
  }

  /** An item as it is, or with another value. */
  item(node: JsonNode, index: number, value: string = this.#json.slice(node.start, node.end)): Item {
    return { text: this.#json.slice(itemStart(node), node.start) + value, index }
  }

  /** A list or an object that lies in `depth` others. It takes the spacing of `old`, which it replaces. */
  container(brackets: "[]" | "{}", items: ReadonlyArray<Item>, depth: number, old?: JsonNode): string {
    if (items.length === 0) return brackets
    const children = old?.children ?? []
    const [first, last] = [children[0], children.at(-1)]
    const lineAt = (level: number): string => this.#newline + this.#indent.repeat(level)
    const opening = old && first ? this.#json.slice(old.start + 1, itemStart(first)) : lineAt(depth + 1)
    const closing = old && last ? this.#json.slice(last.end, old.end - 1) : lineAt(depth)
    const gapBefore = (index: number): string | undefined => {
      const [previous, child] = [children[index - 1], children[index]]
      return previous && child && this.#json.slice(previous.end, itemStart(child))
    }
    const usualGap = gapBefore(1) ?? `,${opening || (this.#colon.endsWith(" ") ? " " : "")}`
    const parts = items.map(
      ({ text, index = 0 }, place) => (place === 0 ? opening : (gapBefore(index) ?? usualGap)) + text,
    )
    return brackets[0] + parts.join("") + closing + brackets[1]
  }
}
