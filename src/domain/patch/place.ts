/** Decides where each hunk belongs, and refuses where that would be a guess. */
import { timeToYield, type Work } from "../text/work.ts"
import type { LineTable, Pattern } from "./line-table.ts"
import type { Hunk } from "./model.ts"

/** Of several places for a hunk that is not at its line, one must be this many times nearer than the next. */
const NEARER_BY = 4
const PLACES_LISTED = 10

export interface Placed {
  readonly hunk: Hunk
  readonly pattern: Pattern
  readonly at: number
  /** Whether other places fit too, and this one is by far the nearest to the hunk's line. */
  readonly nearest?: boolean
}

export type HunkProblem =
  | { readonly _tag: "NoMatch" | "NoContext" | "Overlap" | "TooCostly" | "TooLarge" }
  | { readonly _tag: "Applied"; readonly at: number }
  | { readonly _tag: "NoAnchor"; readonly anchor: string }
  | { readonly _tag: "Ambiguous"; readonly places: ReadonlyArray<number> }

export const textOf = (row: string): string => row.slice(1, row.endsWith("\r") ? -1 : undefined)
export const oldLines = ({ rows }: Hunk): Array<string> => rows.filter((row) => row[0] !== "+").map(textOf)
export const newLines = ({ rows }: Hunk): Array<string> => rows.filter((row) => row[0] !== "-").map(textOf)

/** The exact pattern, then one that ignores white space. Blank lines alone say too little for the second. */
function* patternsOf({ rows }: Hunk): Work<readonly [Pattern, ...Array<Pattern>]> {
  const lines: Array<Buffer> = []
  let hasText = false
  for (const [index, row] of rows.entries()) {
    if (timeToYield(index)) yield
    if (row[0] === "+") continue
    lines.push(Buffer.from(textOf(row)))
    hasText ||= row.slice(1).trim() !== ""
  }
  const exact = { lines, ignoresSpace: false }
  return hasText ? [exact, { lines, ignoresSpace: true }] : [exact]
}

const ambiguous = (at: Array<number>): HunkProblem => ({ _tag: "Ambiguous", places: at.toSorted((a, b) => a - b) })

/** Places a hunk that has a line number: at `expected`, or else near it and from `minLine` on. */
function* placeByNumber(table: LineTable, hunk: Hunk, expected: number, minLine: number): Work<Placed | HunkProblem> {
  const patterns = yield* patternsOf(hunk)
  const [exact, inexact] = patterns
  const end = table.count - exact.lines.length
  if (exact.lines.length === 0) {
    const isPossible = hunk.atEnd ? expected === end : expected <= end
    return isPossible ? { hunk, pattern: exact, at: expected } : { _tag: "NoContext" }
  }
  const stated = hunk.atEnd ? end : expected
  if (table.fits(exact, stated)) return { hunk, pattern: exact, at: stated }
  const inexactHere = inexact && table.fits(inexact, stated) ? inexact : undefined
  for (const pattern of hunk.atEnd ? [] : patterns) {
    if (pattern === inexactHere) break
    const before = yield* table.find(pattern, minLine, stated - 1, 2, true)
    const after = yield* table.find(pattern, Math.max(minLine, stated), end, 2)
    const distance = (at: number): number => Math.abs(at - stated)
    const places = [...before, ...after].sort((a, b) => distance(a) - distance(b))
    const [at, other] = places
    if (at === undefined) continue
    if (inexactHere) return ambiguous([stated, ...places])
    if (other === undefined) return { hunk, pattern, at }
    const hasContext = hunk.rows.some((row) => row[0] === " ")
    const isMuchNearer = distance(at) * NEARER_BY <= distance(other)
    return !pattern.ignoresSpace && hasContext && isMuchNearer
      ? { hunk, pattern, at, nearest: true }
      : ambiguous(places)
  }
  return inexactHere ? { hunk, pattern: inexactHere, at: stated } : { _tag: "NoMatch" }
}

/** The first place from `minLine` on, after the hunk's anchors, that ends by `endLine`. */
function* firstFit(
  table: LineTable,
  hunk: Hunk,
  patterns: ReadonlyArray<Pattern>,
  minLine: number,
  endLine: number,
): Work<Placed | HunkProblem> {
  const { anchors = [], atEnd } = hunk
  let from = minLine
  for (const anchor of anchors) {
    const [line] = yield* table.find({ lines: [Buffer.from(anchor)], ignoresSpace: true }, from, endLine - 1, 1)
    if (line === undefined) return { _tag: "NoAnchor", anchor }
    from = line + 1
  }
  const anchored = anchors.length > 0
  let found: Placed | undefined
  for (const pattern of patterns) {
    const size = pattern.lines.length
    if (size === 0) return { hunk, pattern, at: anchored && !atEnd ? from : table.count }
    // A hunk may quote its anchor again as its first line.
    const first = Math.max(anchored ? from - 1 : from, atEnd ? table.count - size : 0)
    const [at] = yield* table.find(pattern, first, found ? found.at - 1 : endLine - size, 1)
    if (at === undefined) continue
    // Lines just below the anchor that differ in white space are as likely meant as exact ones further on.
    if (found) return ambiguous([at, found.at])
    found = { hunk, pattern, at }
    if (!anchored) break
  }
  return found ?? { _tag: "NoMatch" }
}

const endOf = ({ at, pattern }: Placed): number => at + pattern.lines.length
const isMissing = (result: Placed | HunkProblem): boolean => "_tag" in result && result._tag !== "Ambiguous"

/** Places a hunk without a line number, after the one before it if it fits there. */
function* placeByOrder(table: LineTable, hunk: Hunk, previous: Placed | undefined): Work<Placed | HunkProblem> {
  const patterns = yield* patternsOf(hunk)
  const minLine = previous ? endOf(previous) : 0
  const later = yield* firstFit(table, hunk, patterns, minLine, table.count)
  if (minLine > 0 && !("_tag" in later) && later.pattern.ignoresSpace) {
    const exact = yield* firstFit(table, hunk, [patterns[0]], 0, minLine)
    if (!("_tag" in exact)) return ambiguous([exact.at, later.at])
  }
  if (!isMissing(later) || minLine === 0) return later
  // The hunk may be out of order, or share its anchor or some context with the one before.
  return yield* firstFit(table, hunk, patterns, 0, table.count)
}

/** Other places where a hunk without a line number would fit as well, with the hunks still in their order. */
function* otherPlaces(table: LineTable, placed: Placed, previous?: Placed, next?: Placed): Work<Array<number>> {
  const { hunk, pattern, at } = placed
  if (hunk.line !== undefined || hunk.atEnd || (pattern.lines.length === 0 && !hunk.anchors?.length)) return []
  const inOrder = next && next.at >= endOf(placed) && (!previous || at >= endOf(previous))
  const others: Array<number> = []
  for (let from = pattern.lines.length === 0 ? at : at + 1; others.length < PLACES_LISTED; ) {
    const other = yield* firstFit(table, hunk, [pattern], from, inOrder ? next.at : table.count)
    if ("_tag" in other) break
    others.push(other.at)
    from = other.at + 1
  }
  return others
}

/**
 * Where the hunk's result starts, if the file already holds it. A hunk may still fit once it is applied, and a retry
 * would then make the change twice. `stated` is where its line number puts it.
 */
const appliedAt = (table: LineTable, { hunk, pattern, at }: Placed, stated: number | undefined): number | undefined => {
  const { rows } = hunk
  const hasSign = (sign: string): boolean => rows.some((row) => row[0] === sign)
  const ifResultAt = (start: number): number | undefined => {
    const lines = newLines(hunk).map((line) => Buffer.from(line))
    return table.fits({ lines, ignoresSpace: pattern.ignoresSpace }, start) ? start : undefined
  }
  if (!hasSign("+")) return undefined
  // Without old lines, only a hunk that makes the whole file can be known again.
  if (pattern.lines.length === 0) return stated === 0 && rows.length === table.count ? ifResultAt(0) : undefined
  // Its old lines were found elsewhere, but its own place has the new ones.
  const wasMoved = stated !== undefined && stated !== at && hasSign(" ")
  if (wasMoved && ifResultAt(stated) !== undefined) return stated
  // It adds lines before or after all its old ones, so those are still there. git ties such a hunk to the file's edge.
  const addedBefore = rows.findIndex((row) => row[0] !== "+")
  const grows = rows.filter((row) => row[0] !== "-").length > pattern.lines.length
  const addsAtEdge = grows && !hunk.oldLacksNewline && (addedBefore > 0 || rows.at(-1)?.[0] === "+")
  return addsAtEdge ? ifResultAt(at - addedBefore) : undefined
}

export interface NotPlaced {
  /** Of the hunk, from 0. */
  readonly index: number
  readonly problem: HunkProblem
}

export function* placeHunks(table: LineTable, hunks: ReadonlyArray<Hunk>): Work<Array<Placed> | NotPlaced> {
  const all: Array<Placed> = []
  /** How far the last hunk was from its line number. The next is expected to be as far. */
  let shift = 0
  let wasShifted = false
  for (const [index, hunk] of hunks.entries()) {
    const previous = all.at(-1)
    const { line } = hunk
    const previousEnd = (previous?.hunk.line ?? 0) + (previous?.pattern.lines.length ?? 0)
    const follows = previous && line !== undefined && line >= previousEnd
    const stated = line === undefined ? undefined : Math.max(0, line + shift)
    const placed = yield* stated === undefined
      ? placeByOrder(table, hunk, previous)
      : placeByNumber(table, hunk, stated, follows ? endOf(previous) : 0)
    if ("_tag" in placed) return { index, problem: placed }
    const applied = appliedAt(table, placed, stated)
    if (applied !== undefined) return { index, problem: { _tag: "Applied", at: applied } }
    if (line !== undefined) shift = placed.at - line
    wasShifted ||= shift !== 0
    all.push(placed)
    yield
  }
  for (const [index, placed] of all.entries()) {
    // An insertion without context has only its number, and the other hunks have shown the numbers to be wrong.
    if (wasShifted && placed.hunk.line !== undefined && placed.pattern.lines.length === 0)
      return { index, problem: { _tag: "NoContext" } }
    const others = yield* otherPlaces(table, placed, all[index - 1], all[index + 1])
    if (others.length > 0 || table.hasGivenUp) return { index, problem: ambiguous([placed.at, ...others]) }
    yield
  }
  return all
}
