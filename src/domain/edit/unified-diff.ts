/** A unified diff, built from the ranges that are known to have changed. Its cost follows its room, not the file. */
import { diffArrays } from "diff"
import { atLineStart, LF, lineEnd, lineExcerpt, lineNumbers, lineStart } from "../text/byte-lines.ts"
import { head } from "../text/clip.ts"
import type { Changed, Revision } from "./splice.ts"

const CONTEXT = 3
/** Past these, a block is shown as removed and added whole. */
const MAX_COMPARED_BYTES = 2 ** 18
const MAX_EDIT_LENGTH = 200
const ABRIDGED_LINE_BYTES = 300
const CUT_NOTICE = "[Diff truncated, so it will not apply as a patch. The whole change was made: see it with view.]"

/** Widens the ranges to whole lines, joining those that share one. */
function* wholeLines(old: Buffer, { bytes, changed }: Revision): Generator<Changed> {
  for (let index = 0; index < changed.length; ) {
    const first = changed[index] as Changed
    const oldStart = lineStart(old, first.oldStart)
    let [oldEnd, newEnd] = [-1, -1]
    for (let next: Changed | undefined = first; next; next = changed[++index]) {
      const complete = oldEnd >= 0 && atLineStart(old, oldEnd) && atLineStart(bytes, newEnd)
      if (complete && next.oldStart >= oldEnd) break
      const aligned = atLineStart(old, next.oldEnd) && atLineStart(bytes, next.newEnd)
      if (next.oldEnd >= oldEnd) oldEnd = aligned ? next.oldEnd : lineEnd(old, next.oldEnd)
      newEnd = oldEnd + next.newEnd - next.oldEnd
    }
    yield { oldStart, oldEnd, newStart: first.newStart - (first.oldStart - oldStart), newEnd }
  }
}

/** Leaves out the lines of a block that did not change. */
function* differingLines(old: Buffer, fresh: Buffer, block: Changed): Generator<Changed> {
  const linesOf = (bytes: Buffer, start: number, end: number): Array<string> =>
    bytes.toString("latin1", start, end).match(/[^\n]*\n|[^\n]+/g) ?? []
  const small = block.oldEnd - block.oldStart + block.newEnd - block.newStart <= MAX_COMPARED_BYTES
  const parts =
    small &&
    diffArrays(linesOf(old, block.oldStart, block.oldEnd), linesOf(fresh, block.newStart, block.newEnd), {
      maxEditLength: MAX_EDIT_LENGTH,
    })
  if (!parts) return yield block
  let { oldStart, newStart } = block
  let [oldEnd, newEnd] = [oldStart, newStart]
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

/** The start of a hunk, as offsets. */
type Opening = Pick<Changed, "oldStart" | "newStart">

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

function* rows(old: Buffer, revision: Revision): Generator<Row | Opening> {
  const step = (from: number, move: (at: number) => number): number => {
    let at = from
    for (let count = 0; count < CONTEXT; count++) at = move(at)
    return at
  }
  const after = (from: number): number => step(from, (at) => lineEnd(old, at))
  let shown: number | undefined
  for (const block of wholeLines(old, revision)) {
    for (const { oldStart, oldEnd, newStart, newEnd } of differingLines(old, revision.bytes, block)) {
      const lead = step(oldStart, (at) => lineStart(old, Math.max(0, at - 1)))
      if (shown === undefined || after(shown) < lead) {
        if (shown !== undefined) yield* lines(old, " ", shown, after(shown))
        yield { oldStart: lead, newStart: newStart - (oldStart - lead) }
        shown = lead
      }
      const focus = sharedPrefix(old.subarray(oldStart, oldEnd), revision.bytes.subarray(newStart, newEnd))
      yield* lines(old, " ", shown, oldStart)
      yield* lines(old, "-", oldStart, oldEnd, focus)
      yield* lines(revision.bytes, "+", newStart, newEnd, focus)
      shown = oldEnd
    }
  }
  if (shown !== undefined) yield* lines(old, " ", shown, after(shown))
}

interface Hunk {
  readonly oldLine: number
  readonly newLine: number
  oldCount: number
  newCount: number
  body: string
}

const HEADER_ROOM = 48
const range = (line: number, count: number): string => `${count === 0 ? line - 1 : line},${count}`

/** The hunks that fit, and whether that is all of them. */
const hunks = (old: Buffer, revision: Revision, room: number, abridged: boolean): readonly [string, boolean] => {
  const oldLineAt = lineNumbers(old)
  const made: Array<Hunk> = []
  let hunk: Hunk | undefined
  let left = room
  for (const row of rows(old, revision)) {
    if (!("sign" in row)) {
      const oldLine = oldLineAt(row.oldStart)
      const shift = hunk ? hunk.newLine + hunk.newCount - hunk.oldLine - hunk.oldCount : 0
      hunk = { oldLine, newLine: oldLine + shift, oldCount: 0, newCount: 0, body: "" }
      made.push(hunk)
      left -= HEADER_ROOM
      continue
    }
    const { sign, start, end, focus } = row
    const bytes = sign === "+" ? revision.bytes : old
    // No character takes more than three bytes, so a line that is cut here would not have fitted.
    const text = abridged
      ? `${lineExcerpt(bytes, start, end, focus, ABRIDGED_LINE_BYTES)}\n`
      : bytes.toString("utf8", start, Math.min(end, start + room * 3)) +
        (bytes[end - 1] === LF ? "" : "\n\\ No newline at end of file\n")
    left -= text.length + 1
    if (left < 0 || !hunk) break
    hunk.body += sign + text
    if (sign !== "+") hunk.oldCount++
    if (sign !== "-") hunk.newCount++
  }
  const text = made
    .filter(({ body }) => body !== "")
    .map((h) => `@@ -${range(h.oldLine, h.oldCount)} +${range(h.newLine, h.newCount)} @@\n${h.body}`)
  return [text.join(""), left >= 0]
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
 * At most `room` characters, ending in a newline; empty if nothing differs. `old` is undefined for a new file.
 * If the diff does not fit, long lines are shortened around their change, the rest is cut, and a last line says so.
 */
export const unifiedDiff = (path: string, old: Buffer | undefined, revision: Revision, room: number): string => {
  const before = old ?? Buffer.alloc(0)
  if (before.equals(revision.bytes)) return ""
  const header = `--- ${old ? fileName("a", path) : "/dev/null"}\n+++ ${fileName("b", path)}\n`
  const [whole, fits] = hunks(before, revision, room - header.length, false)
  if (fits) return header + whole
  const [start] = hunks(before, revision, room - header.length - CUT_NOTICE.length - 1, true)
  return `${head(`${start && header + start}${CUT_NOTICE}`, room - 1)}\n`
}
