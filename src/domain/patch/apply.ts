/** Applies the hunks of one file to its bytes. Only the lines that a hunk removes or adds are touched. */

import type { Span } from "../edit/match.ts"
import { nearestLines } from "../edit/nearest.ts"
import { indentOf, reindent, sampleAround } from "../edit/reindent.ts"
import { type Changed, type Revision, splice } from "../edit/splice.ts"
import { atLineStart, beforeEnding, CR, lineStart } from "../text/byte-lines.ts"
import { bomLength } from "../text/file-encoding.ts"
import { lookalikeDifference } from "../text/lookalikes.ts"
import { timeToYield, type Work } from "../text/work.ts"
import { LineTable } from "./line-table.ts"
import type { Hunk } from "./model.ts"
import { type Misfit, type Placed, placeHunks, textOf } from "./place.ts"

export interface Patched extends Revision {
  /** What the caller should know of hunks that did not fit just as they were written. */
  readonly notes: ReadonlyArray<string>
}

export interface Rejected {
  /** Of the hunk, from 0. */
  readonly index: number
  readonly misfit: Misfit | { readonly _tag: "TooLarge" }
  readonly nearest?: ReadonlyArray<string>
  /** The look-alike characters that keep the hunk from matching. */
  readonly lookalike?: string | undefined
}

interface Replacement extends Span {
  readonly index: number
  readonly insert: Buffer
}

const side = ({ rows }: Hunk, without: "-" | "+"): Array<string> => rows.filter((row) => row[0] !== without).map(textOf)

/** The hunk's new lines in the file's indentation, if that differs from its own. */
const reindented = (table: LineTable, { hunk, pattern, at }: Placed): Array<string> | undefined => {
  if (!pattern.loose) return undefined
  const given = side(hunk, "+")
  const actual = given.map((_, line) => table.text(at + line))
  if (given.every((text, line) => text.trim() === "" || indentOf(text) === indentOf(actual[line] as string)))
    return undefined
  const span = { start: table.start(at), end: table.start(at + given.length) }
  return reindent(given, actual, side(hunk, "-"), sampleAround(table.bytes, span))
}

/** Whether the hunk quotes the file's line endings rightly, so that those of its new lines are meant as written. */
const knowsEndings = (table: LineTable, { hunk, at }: Placed): boolean => {
  const old = hunk.rows.filter((row) => row[0] !== "+")
  if (old.length === 0) return table.count === 0 || hunk.rows.some((row) => row.endsWith("\r"))
  if (hunk.oldBare) old.pop()
  return old.every((row, line) => row.endsWith("\r") === (table.ending(at + line) === "\r\n"))
}

/** Adds a replacement for each run of removed and added lines. */
function* collect(table: LineTable, placed: Placed, index: number, into: Array<Replacement>): Work<void> {
  const { rows, newBare } = placed.hunk
  const fitted = reindented(table, placed)
  const literal = knowsEndings(table, placed)
  const bare = newBare ? rows.findLastIndex((row) => row[0] !== "-") : -1
  let [line, fresh] = [placed.at, 0]
  for (let i = 0; i < rows.length; i++, line++, fresh++) {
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
      const ending = i === bare ? cr : literal ? `${cr}\n` : table.ending(neighbour)
      added.push((fitted?.[fresh] ?? textOf(row)) + ending)
      fresh++
    }
    if (line > first || added.length > 0)
      into.push({ index, start: table.start(first), end: table.start(line), insert: Buffer.from(added.join("")) })
    if (timeToYield(i)) yield
  }
}

const noteOn = ({ hunk, pattern, at, nearest }: Placed, index: number, lines: number): Array<string> =>
  [
    pattern.loose &&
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

export function* applyHunks(old: Buffer, hunks: ReadonlyArray<Hunk>, maxBytes: number): Work<Patched | Rejected> {
  // git quotes a byte order mark as part of the first line. Where a patch does not, the mark is set aside.
  const quotesMark = hunks.some(({ rows }) => rows.find((row) => row[0] !== "+")?.[1] === "\ufeff")
  const mark = old.subarray(0, quotesMark ? 0 : bomLength(old))
  const body = old.subarray(mark.length)
  // A last line without an ending is lent one while the hunks are applied.
  const crlf = body[lineStart(body, body.length) - 2] === CR && body.at(-1) !== CR
  const lent = atLineStart(body, body.length) ? "" : crlf ? "\r\n" : "\n"
  const table = yield* LineTable.of(lent ? Buffer.concat([body, Buffer.from(lent)]) : body)

  const placed = yield* placeHunks(table, hunks)
  if ("misfit" in placed) {
    const { misfit, index } = placed
    if (misfit._tag !== "NoAnchor" && misfit._tag !== "NoMatch") return placed
    const missing = misfit._tag === "NoAnchor" ? misfit.anchor : side(hunks[index] as Hunk, "+").join("\n")
    return {
      ...placed,
      nearest: yield* nearestLines(body, missing),
      lookalike: yield* lookalikeDifference(body, missing),
    }
  }
  const replacements: Array<Replacement> = []
  for (const [index, one] of placed.entries()) {
    yield* collect(table, one, index, replacements)
    yield
  }
  replacements.sort((a, b) => a.start - b.start || a.end - b.end)
  const clash = replacements.find(({ start }, i) => {
    const before = replacements[i - 1]
    return before && (start < before.end || !atLineStart(before.insert, before.insert.length))
  })
  if (clash) return { index: clash.index, misfit: { _tag: "Overlap" } }
  let next = 0
  const revision = yield* splice(
    table.bytes,
    replacements,
    () => (replacements[next++] as Replacement).insert,
    maxBytes,
  )
  if (!revision) return { index: hunks.length - 1, misfit: { _tag: "TooLarge" } }

  let { bytes } = revision
  const marked = hunks.find(({ oldBare, newBare }) => oldBare || newBare)
  if (marked ? marked.newBare : lent) {
    const lastKept = replacements.at(-1)?.end !== table.bytes.length
    bytes = bytes.subarray(0, lastKept ? bytes.length - lent.length : beforeEnding(bytes, bytes.length))
  }
  const newMark = bomLength(bytes) === 0 ? mark : mark.subarray(0, 0)
  // The ranges count neither the mark nor the loss of the lent ending.
  const inWholeFile = ({ oldStart, oldEnd, newStart, newEnd }: Changed): Changed => ({
    oldStart: mark.length + Math.min(oldStart, body.length),
    oldEnd: mark.length + Math.min(oldEnd, body.length),
    newStart: newMark.length + Math.min(newStart, bytes.length),
    newEnd: newMark.length + Math.min(newEnd, bytes.length),
  })
  return {
    bytes: newMark.length > 0 ? Buffer.concat([newMark, bytes]) : bytes,
    changed: revision.changed.map(inWholeFile),
    notes: placed.flatMap((one, index) => noteOn(one, index, table.count)),
  }
}
