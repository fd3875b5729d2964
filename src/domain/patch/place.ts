/** Decides where each hunk belongs, and refuses where that would be a guess. */
import { timeToYield, type Work } from "../text/work.ts"
import type { LineTable, Pattern } from "./line-table.ts"
import type { Hunk } from "./model.ts"

/** Of several places for a hunk that is not at its line, one must be this many times nearer than the next. */
const CLEAR_LEAD = 4
const PLACES_LISTED = 10

export interface Placed {
  readonly hunk: Hunk
  readonly pattern: Pattern
  readonly at: number
  /** Whether other places fit too, and this one is by far the nearest to the hunk's line. */
  readonly nearest?: boolean
}

export type Misfit =
  | { readonly _tag: "NoMatch" | "Unplaced" | "Overlap" | "TooCostly" }
  | { readonly _tag: "Applied"; readonly at: number }
  | { readonly _tag: "NoAnchor"; readonly anchor: string }
  | { readonly _tag: "Ambiguous"; readonly places: ReadonlyArray<number> }

export const textOf = (row: string): string => row.slice(1, row.endsWith("\r") ? -1 : undefined)

/** The exact pattern, then the loose one. Blank lines alone say too little to be matched loosely. */
function* patternsOf({ rows }: Hunk): Work<readonly [Pattern, ...Array<Pattern>]> {
  const lines: Array<Buffer> = []
  let hasText = false
  for (const [index, row] of rows.entries()) {
    if (timeToYield(index)) yield
    if (row[0] === "+") continue
    lines.push(Buffer.from(textOf(row)))
    hasText ||= row.slice(1).trim() !== ""
  }
  return hasText
    ? [
        { lines, loose: false },
        { lines, loose: true },
      ]
    : [{ lines, loose: false }]
}

const ambiguous = (places: ReadonlyArray<number>): Misfit => ({
  _tag: "Ambiguous",
  places: places.toSorted((a, b) => a - b),
})

function* byNumber(table: LineTable, hunk: Hunk, expected: number, floor: number): Work<Placed | Misfit> {
  const patterns = yield* patternsOf(hunk)
  const [exact, loose] = patterns
  const end = table.count - exact.lines.length
  if (exact.lines.length === 0)
    return expected > end || (hunk.atEnd && expected < end)
      ? { _tag: "Unplaced" }
      : { hunk, pattern: exact, at: expected }
  const stated = hunk.atEnd ? end : expected
  if (table.fits(exact, stated)) return { hunk, pattern: exact, at: stated }
  const here = loose && table.fits(loose, stated) ? loose : undefined
  for (const pattern of hunk.atEnd ? [] : patterns) {
    if (pattern === here) break
    const before = yield* table.find(pattern, floor, stated - 1, 2, true)
    const after = yield* table.find(pattern, Math.max(floor, stated), end, 2)
    const distance = (at: number): number => Math.abs(at - stated)
    const places = [...before, ...after].sort((a, b) => distance(a) - distance(b))
    const [at, rival] = places
    if (at === undefined) continue
    if (here) return ambiguous([stated, ...places])
    if (rival === undefined) return { hunk, pattern, at }
    const clear =
      !pattern.loose && hunk.rows.some((row) => row[0] === " ") && distance(at) * CLEAR_LEAD <= distance(rival)
    return clear ? { hunk, pattern, at, nearest: true } : ambiguous(places)
  }
  return here ? { hunk, pattern: here, at: stated } : { _tag: "NoMatch" }
}

/** The first place from `floor` on, after the hunk's anchors, that ends by `ceiling`. */
function* firstFit(
  table: LineTable,
  hunk: Hunk,
  patterns: ReadonlyArray<Pattern>,
  floor: number,
  ceiling: number,
): Work<Placed | Misfit> {
  const { anchors = [], atEnd } = hunk
  let from = floor
  for (const anchor of anchors) {
    const [line] = yield* table.find({ lines: [Buffer.from(anchor)], loose: true }, from, ceiling - 1, 1)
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
    const [at] = yield* table.find(pattern, first, found ? found.at - 1 : ceiling - size, 1)
    if (at === undefined) continue
    // Lines just below the anchor that differ in white space are as likely meant as exact ones further on.
    if (found) return ambiguous([at, found.at])
    found = { hunk, pattern, at }
    if (!anchored) break
  }
  return found ?? { _tag: "NoMatch" }
}

const endOf = ({ at, pattern }: Placed): number => at + pattern.lines.length
const isMissing = (result: Placed | Misfit): boolean => "_tag" in result && result._tag !== "Ambiguous"

function* byOrder(table: LineTable, hunk: Hunk, previous: Placed | undefined): Work<Placed | Misfit> {
  const patterns = yield* patternsOf(hunk)
  const floor = previous ? endOf(previous) : 0
  const onward = yield* firstFit(table, hunk, patterns, floor, table.count)
  if (floor > 0 && !("_tag" in onward) && onward.pattern.loose) {
    const exact = yield* firstFit(table, hunk, [patterns[0]], 0, floor)
    if (!("_tag" in exact)) return ambiguous([exact.at, onward.at])
  }
  if (!isMissing(onward) || floor === 0) return onward
  // The hunk may be out of order, or share its anchor or some context with the one before.
  return yield* firstFit(table, hunk, patterns, 0, table.count)
}

/** Other places where a hunk without a line number would fit as well, with the hunks still in their order. */
function* rivalsOf(table: LineTable, placed: Placed, previous?: Placed, next?: Placed): Work<Array<number>> {
  const { hunk, pattern, at } = placed
  if (hunk.line !== undefined || hunk.atEnd || (pattern.lines.length === 0 && !hunk.anchors?.length)) return []
  const inOrder = next && next.at >= endOf(placed) && (!previous || at >= endOf(previous))
  const rivals: Array<number> = []
  for (let from = pattern.lines.length === 0 ? at : at + 1; rivals.length < PLACES_LISTED; ) {
    const rival = yield* firstFit(table, hunk, [pattern], from, inOrder ? next.at : table.count)
    if ("_tag" in rival) break
    rivals.push(rival.at)
    from = rival.at + 1
  }
  return rivals
}

/**
 * Where the hunk's result starts, if the file already holds it. A hunk may still fit once it is applied, and a retry
 * would then make the change twice. `stated` is where its line number puts it.
 */
const appliedAt = (table: LineTable, { hunk, pattern, at }: Placed, stated: number | undefined): number | undefined => {
  const { rows } = hunk
  const hasSign = (sign: string): boolean => rows.some((row) => row[0] === sign)
  const ifResultAt = (start: number): number | undefined => {
    const lines = rows.flatMap((row) => (row[0] === "-" ? [] : [Buffer.from(textOf(row))]))
    return table.fits({ lines, loose: pattern.loose }, start) ? start : undefined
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
  const addsAtEdge = grows && !hunk.oldBare && (addedBefore > 0 || rows.at(-1)?.[0] === "+")
  return addsAtEdge ? ifResultAt(at - addedBefore) : undefined
}

export interface Refused {
  /** Of the hunk, from 0. */
  readonly index: number
  readonly misfit: Misfit
}

export function* placeHunks(table: LineTable, hunks: ReadonlyArray<Hunk>): Work<Array<Placed> | Refused> {
  const all: Array<Placed> = []
  const refuse = (index: number, misfit: Misfit): Refused => ({
    index,
    misfit: table.exhausted ? { _tag: "TooCostly" } : misfit,
  })
  let drift = 0
  let drifted = false
  for (const [index, hunk] of hunks.entries()) {
    const previous = all.at(-1)
    const { line } = hunk
    const follows = previous && line !== undefined && line >= (previous.hunk.line ?? 0) + previous.pattern.lines.length
    const stated = line === undefined ? undefined : Math.max(0, line + drift)
    const placed = yield* stated === undefined
      ? byOrder(table, hunk, previous)
      : byNumber(table, hunk, stated, follows ? endOf(previous) : 0)
    if ("_tag" in placed) return refuse(index, placed)
    const applied = appliedAt(table, placed, stated)
    if (applied !== undefined) return refuse(index, { _tag: "Applied", at: applied })
    if (line !== undefined) drift = placed.at - line
    drifted ||= drift !== 0
    all.push(placed)
    yield
  }
  for (const [index, placed] of all.entries()) {
    // A bare insertion has only its number, and the other hunks have shown the numbers to be wrong.
    if (drifted && placed.hunk.line !== undefined && placed.pattern.lines.length === 0)
      return refuse(index, { _tag: "Unplaced" })
    const rivals = yield* rivalsOf(table, placed, all[index - 1], all[index + 1])
    if (rivals.length > 0 || table.exhausted) return refuse(index, ambiguous([placed.at, ...rivals]))
    yield
  }
  return all
}
