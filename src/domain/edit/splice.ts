/** Replacing ranges of bytes, and keeping track of which ranges have changed. */
import { timeToYield, type Work } from "../text/work.ts"
import type { Span } from "./match.ts"

/** A range of the old content, and what stands in its place in the new. */
export interface Changed {
  readonly oldStart: number
  readonly oldEnd: number
  readonly newStart: number
  readonly newEnd: number
}

export interface Revision {
  readonly bytes: Buffer
  /** In order, and not overlapping. */
  readonly changed: ReadonlyArray<Changed>
}

/** Replaces the spans, which are in order. Undefined if the result would be over `maxBytes`. */
export function* splice<S extends Span>(
  old: Buffer,
  spans: ReadonlyArray<S>,
  insertFor: (span: S) => Buffer,
  maxBytes: number,
): Work<Revision | undefined> {
  const inserts: Array<Buffer> = []
  const changed: Array<Changed> = []
  let growth = 0
  for (const span of spans) {
    const insert = insertFor(span)
    const newStart = span.start + growth
    inserts.push(insert)
    changed.push({ oldStart: span.start, oldEnd: span.end, newStart, newEnd: newStart + insert.length })
    growth += insert.length - (span.end - span.start)
    if (newStart + insert.length > maxBytes) return undefined
    if (timeToYield(inserts.length)) yield
  }
  if (old.length + growth > maxBytes) return undefined
  const bytes = Buffer.allocUnsafe(old.length + growth)
  let from = 0
  for (const [index, { oldStart, oldEnd, newStart }] of changed.entries()) {
    old.copy(bytes, newStart - (oldStart - from), from, oldStart)
    bytes.set(inserts[index] as Buffer, newStart)
    from = oldEnd
    if (timeToYield(index)) yield
  }
  old.copy(bytes, from + growth, from)
  return { bytes, changed }
}

/** The ranges that two revisions change together, where `second` revises the result of `first`. */
export function* compose(first: ReadonlyArray<Changed>, second: ReadonlyArray<Changed>): Work<ReadonlyArray<Changed>> {
  if (first.length === 0) return second
  const both: Array<Changed> = []
  let [i, j] = [0, 0]
  // Positions are in the content between the two revisions. These shifts lead from there to the old and to the new.
  let [toOld, toNew] = [0, 0]
  while (i < first.length || j < second.length) {
    let end = Math.min(first[i]?.newStart ?? Infinity, second[j]?.oldStart ?? Infinity)
    const [oldStart, newStart] = [end + toOld, end + toNew]
    // Joins all ranges, of either list, that touch.
    for (;;) {
      const [a, b] = [first[i], second[j]]
      if (a && a.newStart <= end) {
        end = Math.max(end, a.newEnd)
        toOld = a.oldEnd - a.newEnd
        i++
      } else if (b && b.oldStart <= end) {
        end = Math.max(end, b.oldEnd)
        toNew = b.newEnd - b.oldEnd
        j++
      } else break
      if (timeToYield(i + j)) yield
    }
    both.push({ oldStart, oldEnd: end + toOld, newStart, newEnd: end + toNew })
  }
  return both
}
