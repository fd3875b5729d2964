/** A quick estimate, in linear time, of where a text was changed. */
import { commonEnd, commonStart } from "./common-ends.ts"

/** Past this many lines between the first and the last difference, all of them count as changed. */
const COMPARED_LINES = 50_000

const linesOf = (bytes: Uint8Array): Array<string> =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1").split("\n")

/** Gives the distance in lines from a line of `after`, counted from 1, to the nearest change. */
export const distanceFromChange = (before: Uint8Array, after: Uint8Array): ((line: number) => number) => {
  const old = linesOf(before)
  const now = linesOf(after)
  const first = commonStart(old, now)
  const kept = commonEnd(old, now, first)
  const last = Math.max(first, now.length - 1 - kept)

  const comparable = Math.max(old.length, now.length) - kept - first <= COMPARED_LINES
  const known = new Set(comparable ? old.slice(first, old.length - kept) : [])
  const distances = new Float64Array(now.length + 1).fill(Number.POSITIVE_INFINITY)
  const isChanged = (i: number): boolean => i === first || i === last || !known.has(now[i] ?? "")
  for (let i = first; i <= last; i++) if (isChanged(i)) distances[i] = 0
  // One pass finds the nearest change above each line, and one the nearest below.
  const at = (i: number): number => distances[i] ?? Number.POSITIVE_INFINITY
  for (let i = 1; i < distances.length; i++) distances[i] = Math.min(at(i), at(i - 1) + 1)
  for (let i = distances.length - 2; i >= 0; i--) distances[i] = Math.min(at(i), at(i + 1) + 1)
  return (line) => at(line - 1)
}
