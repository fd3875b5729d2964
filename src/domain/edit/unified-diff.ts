/** A unified diff, built from the ranges that are known to have changed. Its cost depends on the budget, not the file. */
import { diffArrays } from "diff"
import type { Budget } from "../budget/budget.ts"
import { atLineStart, LF, lineEnd, lineExcerpt, lineNumbers, lineStart } from "../text/byte-lines.ts"
import type { Changed, Revision } from "./splice.ts"

const CONTEXT = 3
/** Past these, a block is shown as removed and added whole. */
const MAX_COMPARED_BYTES = 2 ** 18
const MAX_EDIT_LENGTH = 200
const SHORT_LINE_BYTES = 300
const CUT_NOTICE = "[Diff truncated, so it will not apply as a patch. The whole change was made: see it with view.]"

/** Widens the ranges to whole lines, joining those that share one. */
function* wholeLines(old: Buffer, { bytes, changed }: Revision): Generator<Changed> {
  for (let index = 0; index < changed.length; ) {
    const first = changed[index] as Changed
    const oldStart = lineStart(old, first.oldStart)
    let [oldEnd, newEnd] = [-1, -1]
    for (let next: Changed | undefined = first; next; next = changed[++index]) {
      const endsAtLineEnd = oldEnd >= 0 && atLineStart(old, oldEnd) && atLineStart(bytes, newEnd)
      if (endsAtLineEnd && next.oldStart >= oldEnd) break
      const nextEndsAtLineEnd = atLineStart(old, next.oldEnd) && atLineStart(bytes, next.newEnd)
      if (next.oldEnd >= oldEnd) oldEnd = nextEndsAtLineEnd ? next.oldEnd : lineEnd(old, next.oldEnd)
      newEnd = oldEnd + next.newEnd - next.oldEnd
    }
    yield { oldStart, oldEnd, newStart: first.newStart - (first.oldStart - oldStart), newEnd }
  }
}

/** Leaves out the lines of a block that did not change. */
function* differingLines(old: Buffer, updated: Buffer, block: Changed): Generator<Changed> {
  const linesOf = (bytes: Buffer, start: number, end: number): Array<string> =>
    bytes.toString("latin1", start, end).match(/[^\n]*\n|[^\n]+/g) ?? []
  const small = block.oldEnd - block.oldStart + block.newEnd - block.newStart <= MAX_COMPARED_BYTES
  if (!small) return yield block
  const oldLines = linesOf(old, block.oldStart, block.oldEnd)
  const parts = diffArrays(oldLines, linesOf(updated, block.newStart, block.newEnd), { maxEditLength: MAX_EDIT_LENGTH })
  if (!parts) return yield block
  let { oldStart, newStart } = block
  let [oldEnd, newEnd] = [oldStart, newStart]
  // The empty part at the end closes the last range.
  for (const { value, added, removed } of [...parts, { value: [], added: false, removed: false }]) {
    const kept = !added && !removed
    if (kept && (oldEnd > oldStart || newEnd > newStart)) yield { oldStart, oldEnd, newStart, newEnd }
    const size = value.reduce((sum, line) => sum + line.length, 0)
    if (!added) oldEnd += size
    if (!removed) newEnd += size
    if (kept) [oldStart, newStart] = [oldEnd, newEnd]
  }
}

interface Row {
  readonly sign: " " | "-" | "+"
  readonly start: number
  readonly end: number
  /** Where the line starts to differ, as far as is known. */
  readonly focus: number
}

function* lines(bytes: Buffer, sign: Row["sign"], start: number, end: number, focus = 0): Generator<Row> {
  for (let at = start; at < end; ) {
    const next = lineEnd(bytes, at)
    yield { sign, start: at, end: next, focus: at === start ? at + focus : at }
    at = next
  }
}

const sharedPrefix = (a: Buffer, b: Buffer): number => {
  const stride = 4096
  const size = Math.min(a.length, b.length)
  let same = 0
  while (same + stride <= size && a.compare(b, same, same + stride, same, same + stride) === 0) same += stride
  while (same < size && a[same] === b[same]) same++
  return same
}

const byContextLines = (from: number, move: (at: number) => number): number => {
  for (let count = 0; count < CONTEXT; count++) from = move(from)
  return from
}

/** Where unchanged lines are left out, gives the offset at which the next hunk starts. */
function* rows(old: Buffer, revision: Revision): Generator<Row | number> {
  let shownTo = 0
  let contextEnd = 0
  for (const block of wholeLines(old, revision)) {
    for (const { oldStart, oldEnd, newStart, newEnd } of differingLines(old, revision.bytes, block)) {
      const contextStart = byContextLines(oldStart, (at) => lineStart(old, Math.max(0, at - 1)))
      if (contextEnd < contextStart) {
        yield* lines(old, " ", shownTo, contextEnd)
        yield contextStart
        shownTo = contextStart
      }
      const focus = sharedPrefix(old.subarray(oldStart, oldEnd), revision.bytes.subarray(newStart, newEnd))
      yield* lines(old, " ", shownTo, oldStart)
      yield* lines(old, "-", oldStart, oldEnd, focus)
      yield* lines(revision.bytes, "+", newStart, newEnd, focus)
      shownTo = oldEnd
      contextEnd = byContextLines(oldEnd, (at) => lineEnd(old, at))
    }
  }
  yield* lines(old, " ", shownTo, contextEnd)
}

interface Hunk {
  readonly oldLine: number
  readonly newLine: number
  oldCount: number
  newCount: number
  body: string
}

/** A hunk's real header is known only at its end, so room for this one is kept. */
const LONGEST_HEADER = "@@ -999999999,999999999 +999999999,999999999 @@\n"

const range = (line: number, count: number): string => `${count === 0 ? line - 1 : line},${count}`

const hunkText = ({ oldLine, oldCount, newLine, newCount, body }: Hunk): string =>
  body && `@@ -${range(oldLine, oldCount)} +${range(newLine, newCount)} @@\n${body}`

const wholeRow = (bytes: Buffer, { start, end }: Row, budget: Budget): string => {
  // No character takes more than three bytes, so a line that is cut here would not have fitted.
  const text = bytes.toString("utf8", start, Math.min(end, start + budget.chars * 3))
  return bytes[end - 1] === LF ? text : `${text}\n\\ No newline at end of file\n`
}

const shortRow = (bytes: Buffer, { start, end, focus }: Row): string =>
  `${lineExcerpt(bytes, start, end, focus, SHORT_LINE_BYTES)}\n`

/** The text of the hunks as far as they fit, and whether that is all of them. */
const fitHunks = (old: Buffer, revision: Revision, budget: Budget, rowText: typeof wholeRow): [string, boolean] => {
  const oldLineAt = lineNumbers(old)
  const meter = budget.meter()
  let finished = ""
  let hunk: Hunk = { oldLine: 1, newLine: 1, oldCount: 0, newCount: 0, body: "" }
  for (const row of rows(old, revision)) {
    if (typeof row === "number") {
      finished += hunkText(hunk)
      const oldLine = oldLineAt(row)
      const growth = hunk.newLine + hunk.newCount - hunk.oldLine - hunk.oldCount
      hunk = { oldLine, newLine: oldLine + growth, oldCount: 0, newCount: 0, body: "" }
      continue
    }
    const text = row.sign + rowText(row.sign === "+" ? revision.bytes : old, row, budget)
    if (!meter.take(hunk.body === "" ? LONGEST_HEADER + text : text)) return [finished + hunkText(hunk), false]
    hunk.body += text
    if (row.sign !== "+") hunk.oldCount++
    if (row.sign !== "-") hunk.newCount++
  }
  return [finished + hunkText(hunk), true]
}

/** As git writes it: quoted if it holds special characters, and ended by a tab if it holds a space. */
const fileName = (side: string, path: string): string => {
  const name = `${side}/${path.replace(/^\.?\//, "")}`
  const escaped = name.replace(/["\\]|[^ -~\u0080-\uffff]/g, (char) =>
    char === '"' || char === "\\" ? `\\${char}` : `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`,
  )
  if (escaped !== name) return `"${escaped}"`
  return name.includes(" ") ? `${name}\t` : name
}

/**
 * Ends in a newline, or is empty if nothing differs. `old` is undefined for a new file.
 * If the diff does not fit, long lines are shortened around their change, the rest is cut, and a last line says so.
 */
export const unifiedDiff = (path: string, old: Buffer | undefined, revision: Revision, budget: Budget): string => {
  const before = old ?? Buffer.alloc(0)
  if (before.equals(revision.bytes)) return ""
  const header = `--- ${old ? fileName("a", path) : "/dev/null"}\n+++ ${fileName("b", path)}\n`
  const [whole, fits] = fitHunks(before, revision, budget.less(header), wholeRow)
  if (fits) return header + whole
  const [text] = fitHunks(before, revision, budget.less(header, CUT_NOTICE, "\n"), shortRow)
  const start = text === "" ? "" : header + text
  return `${budget.less("\n").head(start + CUT_NOTICE)}\n`
}
