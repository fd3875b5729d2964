/** The rules of one edit: which text matches, and what exactly takes its place. */
import { beforeEnding, CR, lineEnd, lineNumbers, lineStart } from "../text/byte-lines.ts"
import type { Work } from "../text/work.ts"
import { commonEnd } from "./common-ends.ts"
import { type EditProblem, MAX_COUNTED, MAX_REPLACEMENTS } from "./errors.ts"
import { findExact, findIgnoringSpace, type Span } from "./match.ts"
import { explainMistake } from "./mistakes.ts"
import { nearestLines } from "./nearest.ts"
import { reindent, sampleAround } from "./reindent.ts"

const LINES_LISTED = 20

export interface Edit {
  readonly oldText: string
  readonly newText: string
  readonly all: boolean
  /** Picks, of all the exact matches, those that count. */
  readonly narrow?: ((bytes: Buffer, spans: ReadonlyArray<Span>) => ReadonlyArray<Span>) | undefined
}

interface Replacement {
  readonly spans: ReadonlyArray<Span>
  readonly insertFor: (span: Span) => Buffer
  /** Whether the match differed in indentation or trailing space. */
  readonly ignoresSpace: boolean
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

/** Joins new lines with the mixed endings of the old. Lines after an insertion or removal keep their own. */
const withMixedEndings = (lines: ReadonlyArray<string>, old: string, endings: ReadonlyArray<string>): string => {
  const oldLines = old.split(/\r?\n/)
  const sameAtEnd = commonEnd(oldLines, lines)
  const lastReplaced = Math.min(Math.max(0, oldLines.length - sameAtEnd - 1), endings.length - 1)
  const oldLineOf = (line: number): number =>
    line >= lines.length - sameAtEnd ? line + oldLines.length - lines.length : Math.min(line, lastReplaced)
  return lines.map((text, line) => (line < lines.length - 1 ? text + endings[oldLineOf(line)] : text)).join("")
}

/** Gives the bytes to put in a span: the text, with each bare LF turned into the ending of the line that it replaces. */
const inserter = (bytes: Buffer, text: string): ((span: Span) => Buffer) => {
  const lines = text.split(/(?<!\r)\n/)
  const plain = Buffer.from(text)
  if (lines.length === 1 || !bytes.includes(CR)) return () => plain
  const crlf = Buffer.from(lines.join("\r\n"))
  const endingAt = endingsAround(bytes)
  return ({ start, end }) => {
    const old = bytes.toString("utf8", start, end)
    const endings: Array<string> = old.match(/\r?\n/g) ?? []
    if (!old.endsWith("\n")) endings.push(endingAt(end))
    if (endings.some((ending) => ending !== endings[0])) return Buffer.from(withMixedEndings(lines, old, endings))
    return endings[0] === "\n" ? plain : crlf
  }
}

const ambiguous = (bytes: Buffer, spans: ReadonlyArray<Span>, ignoresSpace: boolean): EditProblem => {
  const lineAt = lineNumbers(bytes)
  const lines = spans.slice(0, LINES_LISTED).map(({ start }) => lineAt(start))
  return { _tag: "Ambiguous", count: spans.length, lines, ignoresSpace }
}

function* findInexactReplacement(bytes: Buffer, { oldText, newText }: Edit): Work<Replacement | EditProblem> {
  // A newline at either end of the text is the edge of the neighbouring line, not a blank line of its own.
  const oldStartsWithLf = oldText.startsWith("\n")
  const oldEndsWithLf = oldText.endsWith("\n")
  const given = oldText.slice(oldStartsWithLf ? 1 : 0, oldEndsWithLf ? -1 : undefined).split("\n")
  const found = yield* findIgnoringSpace(bytes, given, MAX_COUNTED)
  if (!found) return { _tag: "TooCostly" }
  if (found.length > 1) return ambiguous(bytes, found, true)
  const [lines] = found
  if (!lines)
    return {
      _tag: "NoMatch",
      hint: yield* explainMistake(bytes, oldText, newText),
      nearest: yield* nearestLines(bytes, oldText),
    }

  const span = {
    start: oldStartsWithLf ? beforeEnding(bytes, lines.start) : lines.start,
    end: oldEndsWithLf ? lineEnd(bytes, lines.end) : lines.end,
  }
  const bothStartWithLf = oldStartsWithLf && newText.startsWith("\n")
  const bothEndWithLf = oldEndsWithLf && newText.endsWith("\n")
  const actual = bytes.toString("utf8", lines.start, lines.end).split(/\r?\n/)
  const sample = sampleAround(bytes, lines)
  const newLines = newText.slice(bothStartWithLf ? 1 : 0, bothEndWithLf ? -1 : undefined).split("\n")
  const before = bothStartWithLf && span.start < lines.start ? "\n" : ""
  const isOneLf = bothStartWithLf && newText === "\n"
  const after = bothEndWithLf && span.end > lines.end && !isOneLf ? "\n" : ""
  const text = before + reindent(given, actual, newLines, sample).join("\n") + after
  return { spans: [span], insertFor: inserter(bytes, text), ignoresSpace: true }
}

/** An empty `oldText` is only for a new file. */
export function* findReplacement(bytes: Buffer, edit: Edit): Work<Replacement | EditProblem> {
  const { oldText, newText, all } = edit
  if (oldText === "") return { spans: [{ start: 0, end: 0 }], insertFor: inserter(bytes, newText), ignoresSpace: false }
  // Where one match is wanted, two that overlap are as ambiguous as two apart.
  const limit = all ? MAX_REPLACEMENTS + 1 : MAX_COUNTED
  const found = yield* findExact(bytes, oldText, limit, !all)
  if (!found) return { _tag: "TooCostly" }
  const spans = edit.narrow && found.length < limit ? edit.narrow(bytes, found) : found
  if (spans.length === 0) {
    const plain = { oldText: oldText.replace(/(?<!\r)\r\n/g, "\n"), newText: withLf(newText), all }
    if (plain.oldText !== oldText) return yield* findReplacement(bytes, plain)
    return yield* findInexactReplacement(bytes, plain)
  }
  if (spans.length > 1 && !all) return ambiguous(bytes, spans, false)
  if (spans.length > MAX_REPLACEMENTS) return { _tag: "TooMany" }
  // An edit that differs only in its line endings is about them.
  const literal = withLf(oldText) === withLf(newText) ? Buffer.from(newText) : undefined
  return { spans, insertFor: literal ? () => literal : inserter(bytes, newText), ignoresSpace: false }
}
