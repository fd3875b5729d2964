/** Applies the hunks of one file to its bytes. Only the lines that a hunk removes or adds are touched. */
import type { Span } from "../edit/match.ts"
import { nearestLines } from "../edit/nearest.ts"
import { indentOf, reindent, sampleAround } from "../edit/reindent.ts"
import { type Changed, type Revision, splice } from "../edit/splice.ts"
import { MAX_FILE_BYTES } from "../files/entry.ts"
import { atLineStart, beforeEnding, CR, lineStart } from "../text/byte-lines.ts"
import { bomLength } from "../text/file-encoding.ts"
import { lookalikeDifference } from "../text/lookalikes.ts"
import type { TextFile } from "../text/text-file.ts"
import { timeToYield, type Work } from "../text/work.ts"
import { HunkRefused } from "./errors.ts"
import { LineTable } from "./line-table.ts"
import type { Hunk } from "./model.ts"
import { type NotPlaced, newLines, oldLines, type Placed, placeHunks, textOf } from "./place.ts"

interface Patched extends Revision {
  /** What the caller should know of hunks that did not fit just as they were written. */
  readonly notes: ReadonlyArray<string>
}

interface Replacement extends Span {
  readonly index: number
  readonly insert: Buffer
}

/** The hunk's new lines in the file's indentation, if that differs from its own. */
const reindented = (table: LineTable, { hunk, pattern, at }: Placed): Array<string> | undefined => {
  if (!pattern.ignoresSpace) return undefined
  const given = oldLines(hunk)
  const actual = given.map((_, line) => table.text(at + line))
  if (given.every((text, line) => text.trim() === "" || indentOf(text) === indentOf(actual[line] as string)))
    return undefined
  const span = { start: table.start(at), end: table.start(at + given.length) }
  return reindent(given, actual, newLines(hunk), sampleAround(table.bytes, span))
}

/** Whether the hunk quotes the file's line endings rightly, so that those of its new lines are meant as written. */
const quotesEndingsRightly = (table: LineTable, { hunk, at }: Placed): boolean => {
  const old = hunk.rows.filter((row) => row[0] !== "+")
  if (old.length === 0) return table.count === 0 || hunk.rows.some((row) => row.endsWith("\r"))
  if (hunk.oldLacksNewline) old.pop()
  return old.every((row, line) => row.endsWith("\r") === (table.ending(at + line) === "\r\n"))
}

/** Adds a replacement for each run of removed and added lines. */
function* addReplacements(table: LineTable, placed: Placed, index: number, into: Array<Replacement>): Work<void> {
  const { rows, newLacksNewline } = placed.hunk
  const reindentedLines = reindented(table, placed)
  const keepsEndings = quotesEndingsRightly(table, placed)
  const rowWithoutNewline = newLacksNewline ? rows.findLastIndex((row) => row[0] !== "-") : -1
  let line = placed.at
  let newLine = 0
  // Each turn takes one run of - and + rows, and then passes the context row after it.
  for (let i = 0; i < rows.length; i++, line++, newLine++) {
    const first = line
    const added: Array<string> = []
    for (; i < rows.length && rows[i]?.[0] !== " "; i++) {
      if (timeToYield(i)) yield
      const row = rows[i] as string
      if (row[0] === "-") {
        line++
        continue
      }
      const replaced = Math.max(placed.at, Math.min(first + added.length, line - 1))
      const neighbour = Math.min(replaced, table.count - 1)
      const cr = row.endsWith("\r") ? "\r" : ""
      const usualEnding = keepsEndings ? `${cr}\n` : table.ending(neighbour)
      const ending = i === rowWithoutNewline ? cr : usualEnding
      added.push((reindentedLines?.[newLine] ?? textOf(row)) + ending)
      newLine++
    }
    if (line > first || added.length > 0)
      into.push({ index, start: table.start(first), end: table.start(line), insert: Buffer.from(added.join("")) })
    if (timeToYield(i)) yield
  }
  yield
}

const notesOn = ({ hunk, pattern, at, nearest }: Placed, index: number, lines: number): Array<string> =>
  [
    pattern.ignoresSpace &&
      `has no exact match: used the lines at ${at + 1}, which differ only in indentation or trailing whitespace, and re-indented new lines to fit`,
    hunk.line !== undefined &&
      at !== hunk.line &&
      `applied at line ${at + 1}, not ${hunk.line + 1}${nearest ? ": the nearest of several places that fit" : ""}`,
    hunk.line === undefined &&
      pattern.lines.length === 0 &&
      lines > 0 &&
      `has no context: added ${at === lines ? "at the end" : `after line ${at}`}`,
    hunk.miscounted && "has other line counts than its header: used its lines",
  ].flatMap((note) => (note ? [`Hunk ${index + 1} ${note}.`] : []))

/** Has hints for a hunk whose lines are not in the file. */
function* refusal({ path, text, isValid }: TextFile, hunk: Hunk, { index, problem }: NotPlaced): Work<HunkRefused> {
  if (problem._tag !== "NoAnchor" && problem._tag !== "NoMatch") return new HunkRefused({ path, index, problem })
  const missing = problem._tag === "NoAnchor" ? problem.anchor : oldLines(hunk).join("\n")
  const nearest = yield* nearestLines(text, missing)
  const lookalike = yield* lookalikeDifference(text, missing)
  return new HunkRefused({ path, index, problem, nearest, lookalike, atEnd: hunk.atEnd, needsEncoding: !isValid })
}

/** Nothing may follow a replacement that ends the file without a newline, so that counts as an overlap too. */
const firstOverlap = (replacements: ReadonlyArray<Replacement>): Replacement | undefined =>
  replacements.find(({ start }, i) => {
    const before = replacements[i - 1]
    return before && (start < before.end || !atLineStart(before.insert, before.insert.length))
  })

/** The ending that the last line lacks, if any. It is added while the hunks are applied. */
const missingEnding = (body: Buffer): string => {
  if (atLineStart(body, body.length)) return ""
  const lineBeforeHasCrlf = body[lineStart(body, body.length) - 2] === CR
  return lineBeforeHasCrlf && body.at(-1) !== CR ? "\r\n" : "\n"
}

export function* applyHunks(file: TextFile, hunks: ReadonlyArray<Hunk>): Work<Patched | HunkRefused> {
  const { path, text: old } = file
  // git quotes a byte order mark as part of the first line. Where a patch does not, the mark is set aside.
  const quotesBom = hunks.some(({ rows }) => rows.find((row) => row[0] !== "+")?.[1] === "\ufeff")
  const bom = old.subarray(0, quotesBom ? 0 : bomLength(old))
  const body = old.subarray(bom.length)
  const addedEnding = missingEnding(body)
  const table = yield* LineTable.of(addedEnding ? Buffer.concat([body, Buffer.from(addedEnding)]) : body)

  const placed = yield* placeHunks(table, hunks)
  if ("problem" in placed && table.hasGivenUp)
    return new HunkRefused({ path, ...placed, problem: { _tag: "TooCostly" } })
  if ("problem" in placed) return yield* refusal({ ...file, text: body }, hunks[placed.index] as Hunk, placed)
  const replacements: Array<Replacement> = []
  for (const [index, one] of placed.entries()) yield* addReplacements(table, one, index, replacements)
  replacements.sort((a, b) => a.start - b.start || a.end - b.end)
  const overlap = firstOverlap(replacements)
  if (overlap) return new HunkRefused({ path, index: overlap.index, problem: { _tag: "Overlap" } })
  const revision = yield* splice(table.bytes, replacements, ({ insert }) => insert, MAX_FILE_BYTES)
  if (!revision) return new HunkRefused({ path, index: hunks.length - 1, problem: { _tag: "TooLarge" } })

  let { bytes } = revision
  const marked = hunks.find(({ oldLacksNewline, newLacksNewline }) => oldLacksNewline || newLacksNewline)
  const lacksNewline = marked ? marked.newLacksNewline : addedEnding !== ""
  if (lacksNewline) {
    const keptLastLine = replacements.at(-1)?.end !== table.bytes.length
    bytes = bytes.subarray(0, keptLastLine ? bytes.length - addedEnding.length : beforeEnding(bytes, bytes.length))
  }
  const newBom = bomLength(bytes) === 0 ? bom : Buffer.alloc(0)
  // The ranges count neither the mark nor the removal of the added ending.
  const inWholeFile = ({ oldStart, oldEnd, newStart, newEnd }: Changed): Changed => ({
    oldStart: bom.length + Math.min(oldStart, body.length),
    oldEnd: bom.length + Math.min(oldEnd, body.length),
    newStart: newBom.length + Math.min(newStart, bytes.length),
    newEnd: newBom.length + Math.min(newEnd, bytes.length),
  })
  return {
    bytes: newBom.length > 0 ? Buffer.concat([newBom, bytes]) : bytes,
    changed: revision.changed.map(inWholeFile),
    notes: placed.flatMap((one, index) => notesOn(one, index, table.count)),
  }
}
