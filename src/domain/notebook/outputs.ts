/** The short form of a cell's outputs. */
import { isRecord } from "../schema/json.ts"
import { TerminalCleaner } from "../terminal/cleaner.ts"
import { excerpt, head, plural } from "../text/clip.ts"
import type { JsonNode } from "./json-tree.ts"

/** The lines that are kept at each end. A traceback names its cause last. */
const KEPT = { text: { first: 6, last: 4 }, error: { first: 8, last: 16 }, cell: { first: 14, last: 26 } }
const WIDTH = { text: 200, error: 500 }

type Fields = Readonly<Record<string, unknown>>

interface Output {
  readonly kind: "text" | "error"
  readonly prefix: "out>" | "err>"
  readonly isStream: boolean
  /** Lines of the JSON before it. */
  readonly offset: number
  text: string
}

/** nbformat stores text as a string, or as a list of its lines. */
export const multilineText = (value: unknown): string =>
  [value]
    .flat()
    .filter((line) => typeof line === "string")
    .join("")

/** Without colours, and with only the last frame of a progress bar. */
const plainLines = (text: string): Array<string> => {
  const pieces: Array<Buffer> = []
  const cleaner = new TerminalCleaner({ commit: (bytes) => pieces.push(Buffer.from(bytes)), retract: () => {} })
  cleaner.write(Buffer.from(text))
  cleaner.end()
  const lines = Buffer.concat(pieces).toString().split("\n")
  return lines.map((line) => line.trimEnd()).filter((line) => line !== "")
}

const keepEnds = (
  lines: ReadonlyArray<string>,
  { first, last }: typeof KEPT.text,
  notice: (left: number) => string,
): ReadonlyArray<string> => {
  const left = lines.length - first - last
  return left <= 1 ? lines : [...lines.slice(0, first), notice(left), ...lines.slice(-last)]
}

/** A result comes in several forms. Text is shown, and the others are named if the text does not stand for them. */
const bundleText = (data: Fields, offset: number): string => {
  const types = Object.keys(data).filter((type) => type !== "text/plain")
  const images = types.filter((type) => type.startsWith("image/"))
  const plain = multilineText(data["text/plain"]).trimEnd()
  // Such as <Figure size 640x480 with 1 Axes> and <IPython.core.display.HTML object>.
  const isPlaceholder = plain === "" || (plain.startsWith("<") && plain.endsWith(">") && !plain.includes("\n"))
  const text = isPlaceholder ? multilineText(data["text/markdown"] ?? data["text/latex"]) : plain
  if (images.length > 0) return `[${excerpt(images.join(", "), 100)}]\n${text}`
  if (text !== "" || types.length === 0) return text || plain
  return `[${excerpt(types.join(", "), 100)}: raw offset=${offset}]`
}

const errorText = ({ ename, evalue, traceback }: Fields): string => {
  const frames = [traceback].flat().map(multilineText)
  // IPython starts with a rule of dashes.
  const lines = plainLines(frames.join("\n")).filter((line) => line.replaceAll("-", "") !== "")
  const text = lines.join("\n")
  const [name, message] = [multilineText(ename), multilineText(evalue)]
  const namesCause = text.includes(name) && text.includes(plainLines(message)[0] ?? "")
  return namesCause ? text : `${text}\n${name}: ${message}`
}

const readOutput = (fields: Fields, offset: number): Output => {
  const usual = { kind: "text", prefix: "out>", isStream: false, offset } as const
  if (fields.output_type === "error") return { ...usual, kind: "error", prefix: "err>", text: errorText(fields) }
  if (fields.output_type === "stream")
    return {
      ...usual,
      isStream: true,
      prefix: fields.name === "stderr" ? "err>" : "out>",
      text: multilineText(fields.text),
    }
  return {
    ...usual,
    text: isRecord(fields.data) ? bundleText(fields.data, offset) : `[unknown output: raw offset=${offset}]`,
  }
}

const cutNotice = (prefix: string, left: number, offset: number): string =>
  `${prefix} [${plural(left, "more line")}: raw offset=${offset}]`

const rowsOf = ({ kind, prefix, offset, text }: Output): ReadonlyArray<string> => {
  const row = (line: string): string => `${prefix} ${head(line, WIDTH[kind])}${line.length > WIDTH[kind] ? "…" : ""}`
  return keepEnds(plainLines(text).map(row), KEPT[kind], (left) => cutNotice(prefix, left, offset))
}

export const outputRows = (values: ReadonlyArray<unknown>, nodes: ReadonlyArray<JsonNode>): ReadonlyArray<string> => {
  const outputs: Array<Output> = []
  for (const [index, value] of values.entries()) {
    const output = readOutput(isRecord(value) ? value : {}, (nodes[index] as JsonNode).line - 1)
    const previous = outputs.at(-1)
    // A kernel may send one stream in many pieces.
    if (output.isStream && previous?.isStream && previous.prefix === output.prefix) previous.text += output.text
    else outputs.push(output)
  }
  return keepEnds(outputs.flatMap(rowsOf), KEPT.cell, (left) => cutNotice("out>", left, outputs[0]?.offset ?? 0))
}
