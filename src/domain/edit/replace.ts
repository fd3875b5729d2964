/** The rules of one edit: which text matches, and what exactly takes its place. */
import { beforeEnding, CR, lineEnd, lineNumbers, lineStart } from "../text/byte-lines.ts"
import type { Work } from "../text/work.ts"
import { findExact, findLoose, type Span } from "./match.ts"
import { nearestLines } from "./nearest.ts"
import { reindent, sampleAround } from "./reindent.ts"
import { type Revision, splice } from "./splice.ts"

export const MAX_REPLACEMENTS = 500_000
/** Matches of text that should be unique are counted up to here. */
export const MAX_COUNTED = 10_000
const LINES_LISTED = 20

export interface Edit {
  readonly oldText: string
  readonly newText: string
  readonly all: boolean
}

export type Refusal =
  | { readonly _tag: "NoMatch"; readonly nearest: ReadonlyArray<string> }
  | {
      readonly _tag: "Ambiguous"
      readonly count: number
      readonly lines: ReadonlyArray<number>
      readonly loose: boolean
    }
  | { readonly _tag: "TooMany" | "TooLarge" | "TooCostly" }

export interface Replaced extends Revision {
  readonly _tag: "Replaced"
  /** Whether the match differed in indentation or trailing space. */
  readonly loose: boolean
}

const withLf = (text: string): string => text.replaceAll("\r\n", "\n")

/** The ending of the line at each offset (for a last line without one, of the line before), for rising offsets. */
const endingsAround = (bytes: Buffer): ((at: number) => string) => {
  let end = -1
  let ending = "\n"
  return (at) => {
    if (at < end || end === bytes.length) return ending
    end = lineEnd(bytes, at)
    const ended = beforeEnding(bytes, end) < end ? end : lineStart(bytes, end)
    ending = bytes[ended - 2] === CR ? "\r\n" : "\n"
    return ending
  }
}

/** Gives the bytes to put in a span: the text, with each bare LF turned into the ending of the line that it replaces. */
const inserter = (bytes: Buffer, text: string): ((span: Span) => Buffer) => {
  const lines = text.split(/(?<!\r)\n/)
  const plain = Buffer.from(text)
  if (lines.length === 1 || !bytes.includes(CR)) return () => plain
  const crlf = Buffer.from(lines.join("\r\n"))
  const around = endingsAround(bytes)
  return ({ start, end }) => {
    const old = bytes.toString("utf8", start, end)
    const endings = [...(old.match(/\r?\n/g) ?? []), ...(old.endsWith("\n") ? [] : [around(end)])]
    if (endings.every((ending) => ending === endings[0])) return endings[0] === "\n" ? plain : crlf
    // With mixed endings, the lines after an insertion or removal are paired from the end, so they keep their own.
    const oldLines = old.split(/\r?\n/)
    let trail = 0
    while (trail < Math.min(oldLines.length, lines.length) && oldLines.at(-1 - trail) === lines.at(-1 - trail)) trail++
    const endingOf = (line: number): string | undefined =>
      endings[
        line >= lines.length - trail
          ? line + oldLines.length - lines.length
          : Math.min(line, Math.max(0, oldLines.length - trail - 1), endings.length - 1)
      ]
    return Buffer.from(lines.map((line, index) => (index < lines.length - 1 ? line + endingOf(index) : line)).join(""))
  }
}

const ambiguous = (bytes: Buffer, spans: ReadonlyArray<Span>, loose: boolean): Refusal => {
  const lineAt = lineNumbers(bytes)
  return {
    _tag: "Ambiguous",
    count: spans.length,
    lines: spans.slice(0, LINES_LISTED).map(({ start }) => lineAt(start)),
    loose,
  }
}

function* put(
  bytes: Buffer,
  spans: ReadonlyArray<Span>,
  insertFor: (span: Span) => Buffer,
  loose: boolean,
  maxBytes: number,
): Work<Replaced | Refusal> {
  const revision = yield* splice(bytes, spans, insertFor, maxBytes)
  return revision ? { _tag: "Replaced", ...revision, loose } : { _tag: "TooLarge" }
}

function* replaceLoosely(bytes: Buffer, { oldText, newText }: Edit, maxBytes: number): Work<Replaced | Refusal> {
  // A newline at either end of the text is the edge of the neighbouring line, not a blank line of its own.
  const [opens, closes] = [oldText.startsWith("\n"), oldText.endsWith("\n")]
  const given = oldText.slice(opens ? 1 : 0, closes ? -1 : undefined).split("\n")
  const found = yield* findLoose(bytes, given, MAX_COUNTED)
  if (found === "costly") return { _tag: "TooCostly" }
  if (found.length > 1) return ambiguous(bytes, found, true)
  const [lines] = found
  if (!lines) return { _tag: "NoMatch", nearest: yield* nearestLines(bytes, oldText) }

  const span = {
    start: opens ? beforeEnding(bytes, lines.start) : lines.start,
    end: closes ? lineEnd(bytes, lines.end) : lines.end,
  }
  const [reopens, recloses] = [opens && newText.startsWith("\n"), closes && newText.endsWith("\n")]
  const actual = bytes.toString("utf8", lines.start, lines.end).split(/\r?\n/)
  const sample = sampleAround(bytes, lines)
  const fresh = newText.slice(reopens ? 1 : 0, recloses ? -1 : undefined).split("\n")
  const before = reopens && span.start < lines.start ? "\n" : ""
  const after = recloses && span.end > lines.end && !(reopens && newText === "\n") ? "\n" : ""
  const text = before + reindent(given, actual, fresh, sample).join("\n") + after
  return yield* put(bytes, [span], inserter(bytes, text), true, maxBytes)
}

/** `oldText` is not empty. */
export function* replace(bytes: Buffer, edit: Edit, maxBytes: number): Work<Replaced | Refusal> {
  const { oldText, newText, all } = edit
  // Where one match is wanted, two that overlap are as ambiguous as two apart.
  const spans = yield* findExact(bytes, oldText, all ? MAX_REPLACEMENTS + 1 : MAX_COUNTED, !all)
  if (spans === "costly") return { _tag: "TooCostly" }
  if (spans.length === 0) {
    const plain = { oldText: oldText.replace(/(?<!\r)\r\n/g, "\n"), newText: withLf(newText), all }
    return yield* (plain.oldText === oldText ? replaceLoosely : replace)(bytes, plain, maxBytes)
  }
  if (spans.length > 1 && !all) return ambiguous(bytes, spans, false)
  if (spans.length > MAX_REPLACEMENTS) return { _tag: "TooMany" }
  // An edit that differs only in its line endings is about them.
  const literal = withLf(oldText) === withLf(newText) ? Buffer.from(newText) : undefined
  return yield* put(bytes, spans, literal ? () => literal : inserter(bytes, newText), false, maxBytes)
}
