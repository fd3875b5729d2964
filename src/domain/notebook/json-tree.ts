/** Where the values of a JSON text are. Offsets are in UTF-16 units. */
import { visit } from "jsonc-parser"
import type { Span } from "../edit/match.ts"

export interface JsonNode extends Span {
  /** Counted from 1. */
  readonly line: number
  readonly lastLine: number
  /** For a member of an object. */
  readonly key: { readonly name: string; readonly start: number } | undefined
  readonly children: ReadonlyArray<JsonNode>
}

type OpenNode = JsonNode & { end: number; lastLine: number; readonly children: Array<JsonNode> }

/** The text must be valid JSON, after any byte order mark. Values that lie deeper than `maxDepth` are left out. */
export const jsonTree = (text: string, maxDepth: number): JsonNode => {
  const top: OpenNode = { start: 0, end: 0, line: 0, lastLine: 0, key: undefined, children: [] }
  const open = [top]
  let key: JsonNode["key"]
  const add = (start: number, length: number, line: number): OpenNode => {
    const node = { start, end: start + length, line: line + 1, lastLine: line + 1, key, children: [] }
    open.at(-1)?.children.push(node)
    key = undefined
    return node
  }
  const begin = (start: number, length: number, line: number): boolean =>
    open.push(add(start, length, line)) - 1 <= maxDepth
  const end = (start: number, length: number, line: number): void => {
    Object.assign(open.pop() as OpenNode, { end: start + length, lastLine: line + 1 })
  }
  // The parser does not know the mark. A space in its place keeps the offsets.
  visit(text.startsWith("\ufeff") ? ` ${text.slice(1)}` : text, {
    onObjectBegin: begin,
    onArrayBegin: begin,
    onObjectEnd: end,
    onArrayEnd: end,
    onObjectProperty: (name, start) => {
      key = { name, start }
    },
    onLiteralValue: (_value, start, length, line) => void add(start, length, line),
  })
  return top.children[0] as JsonNode
}

/** Of two members with one name, the last counts, as in `JSON.parse` and in Python. */
export const member = (node: JsonNode, name: string): JsonNode | undefined =>
  node.children.findLast(({ key }) => key?.name === name)

/** Where an item starts, with its key if it has one. */
export const itemStart = (node: JsonNode): number => node.key?.start ?? node.start
