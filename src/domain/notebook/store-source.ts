/** Writes a cell's new source. Lines that stay keep their endings and their escapes. */
import { diffArrays } from "diff"
import type { JsonLayout } from "./json-layout.ts"
import type { JsonNode } from "./json-tree.ts"

/** Past this many changed lines, all of a cell's lines are written again. */
const MAX_EDIT_LENGTH = 2000
/** A source lies in a cell, the list of cells and the notebook. */
const DEPTH = 3

/** A line as it is written between quotes. */
interface Spelled {
  readonly text: string
  /** Empty for the last line. */
  readonly ending: string
}

interface OldSource {
  readonly lines: ReadonlyArray<Spelled>
  /** The characters that it writes as escapes, such as `\u003c` and `\/`. */
  readonly escapes: ReadonlyMap<string, string>
}

/** `spelled` is what stands between the quotes of a valid JSON string. */
const readSpelling = (spelled: string): OldSource => {
  const value: string = JSON.parse(`"${spelled}"`)
  const lines: Array<Spelled> = []
  const escapes = new Map<string, string>()
  let [at, lineStart, previous] = [0, 0, 0]
  // Each unit of the value is spelled as itself, as a short escape, or as \uXXXX.
  const unitLength = (from: number): number => (spelled[from] !== "\\" ? 1 : spelled[from + 1] === "u" ? 6 : 2)
  let lastCharacter = ""
  for (const character of value) {
    const start = at
    for (let unit = 0; unit < character.length; unit++) at += unitLength(at)
    if (spelled[start] === "\\") escapes.set(character, spelled.slice(start, at))
    if (character === "\n") {
      const textEnd = lastCharacter === "\r" ? previous : start
      lines.push({ text: spelled.slice(lineStart, textEnd), ending: spelled.slice(textEnd, at) })
      lineStart = at
    }
    previous = start
    lastCharacter = character
  }
  return { lines: [...lines, { text: spelled.slice(lineStart), ending: "" }], escapes }
}

const joinLines = (lines: ReadonlyArray<Spelled>, usualEnding: string): Array<string> =>
  lines.map(({ text, ending }, index) => (index === lines.length - 1 ? text : text + (ending || usualEnding)))

/** A list has an item for each line, and none for the nothing after a last line break. */
const store = (layout: JsonLayout, lines: ReadonlyArray<string>, asList: boolean, old?: JsonNode): string => {
  if (!asList) return `"${lines.join("")}"`
  const items = lines.filter((line) => line !== "").map((line) => ({ text: `"${line}"` }))
  return layout.container("[]", items, DEPTH, old)
}

export const newSource = (layout: JsonLayout, lines: ReadonlyArray<string>, asList: boolean): string => {
  const spelled = lines.map((line) => ({ text: layout.spell(line), ending: "" }))
  return store(layout, joinLines(spelled, "\\n"), asList)
}

interface SourceChange {
  readonly node: JsonNode
  readonly before: ReadonlyArray<string>
  readonly after: ReadonlyArray<string>
}

export const changedSource = (layout: JsonLayout, json: string, { node, before, after }: SourceChange): string => {
  const asList = json[node.start] === "["
  const strings = asList ? node.children : [node]
  const old = readSpelling(strings.map(({ start, end }) => json.slice(start + 1, end - 1)).join(""))
  const spell = (line: string): Spelled => ({ text: layout.spell(line, old.escapes), ending: "" })
  let next = 0
  const parts = diffArrays([...before], [...after], { maxEditLength: MAX_EDIT_LENGTH })
  const lines = parts?.flatMap(({ value, added, removed }) => {
    if (added) return value.map(spell)
    next += value.length
    return removed ? [] : old.lines.slice(next - value.length, next)
  })
  return store(layout, joinLines(lines ?? after.map(spell), old.lines[0]?.ending || "\\n"), asList, node)
}
