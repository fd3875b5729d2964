/** Remembers what was read from files or folders, for as long as their size and times stay the same. */

interface Stamp {
  readonly ino: number
  readonly size: number
  readonly mtimeMs: number
  readonly ctimeMs: number
}

/** Longer than a tick of the clock that stamps files, where it has fractions of a second and where it has none. */
const FINE_TICK_MS = 100
const COARSE_TICK_MS = 2000

const isSameStamp = (a: Stamp, b: Stamp): boolean =>
  a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.ino === b.ino && a.size === b.size

/** Effect's Cache does not fit: here a value must go when its file changes, and some values must never be kept. */
export class StampedCache<A> {
  private readonly entries = new Map<string, Stamp & { readonly value: A }>()
  private readonly capacity: number

  constructor(capacity: number) {
    this.capacity = capacity
  }

  get(path: string, stamp: Stamp): A | undefined {
    const entry = this.entries.get(path)
    return entry && isSameStamp(entry, stamp) ? entry.value : undefined
  }

  /** `stampedAt` is the time just before the stamp was taken. */
  set(path: string, { ino, size, mtimeMs, ctimeMs }: Stamp, stampedAt: number, value: A): void {
    // Another change within the same tick could leave the stamp as it is.
    const tickMs = ctimeMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS
    if (stampedAt - ctimeMs <= tickMs) return
    if (this.entries.size >= this.capacity) this.entries.clear()
    this.entries.set(path, { ino, size, mtimeMs, ctimeMs, value })
  }
}
