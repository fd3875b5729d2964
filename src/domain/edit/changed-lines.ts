/** A quick estimate, in linear time, of where a text was changed. */

/** Past this many lines between the first and the last difference, all of them count as changed. */
const COMPARED_LINES = 50_000

const linesOf = (bytes: Uint8Array): Array<string> =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1").split("\n")

/** Gives the distance in lines from a line of `after`, counted from 1, to the nearest change. */
export const distanceFromChange = (before: Uint8Array, after: Uint8Array): ((line: number) => number) => {
  const old = linesOf(before)
  const now = linesOf(after)
  const shared = Math.min(old.length, now.length)
  let first = 0
  while (first < shared && old[first] === now[first]) first++
  let kept = 0
  while (kept < shared - first && old[old.length - 1 - kept] === now[now.length - 1 - kept]) kept++
  const last = Math.max(first, now.length - 1 - kept)

  const comparable = Math.max(old.length, now.length) - kept - first <= COMPARED_LINES
  const known = new Set(comparable ? old.slice(first, old.length - kept) : [])
  const distances = new Float64Array(now.length + 1).fill(Number.POSITIVE_INFINITY)
  for (let i = first; i <= last; i++) if (i === first || i === last || !known.has(now[i] ?? "")) distances[i] = 0
  const at = (i: number): number => distances[i] ?? Number.POSITIVE_INFINITY
  for (let i = 1; i < distances.length; i++) distances[i] = Math.min(at(i), at(i - 1) + 1)
  for (let i = distances.length - 2; i >= 0; i--) distances[i] = Math.min(at(i), at(i + 1) + 1)
  return (line) => at(line - 1)
}
