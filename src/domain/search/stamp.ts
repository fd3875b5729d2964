/** Tells whether a file or folder is still as it was when it was read. */

export interface Status {
  readonly ino: number
  readonly size: number
  readonly mtimeMs: number
  readonly ctimeMs: number
}

/** Longer than a tick of the clock that stamps files, where it has fractions of a second and where it has none. */
const FINE_TICK_MS = 100
const COARSE_TICK_MS = 2000

export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Status): Status => ({ ino, size, mtimeMs, ctimeMs })

export const isSameStamp = (a: Status, b: Status): boolean =>
  a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.ino === b.ino && a.size === b.size

/** Whether any change after `now` will give a new stamp. Two changes within one tick may share theirs. */
export const isSettled = ({ ctimeMs }: Status, now: number): boolean =>
  now - ctimeMs > (ctimeMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS)
