/** A file as numbered lines, with an index that finds a run of them without reading the file again. */
import { afterBlanks, beforeBlanks, beforeEnding, countNewlines, LF } from "../text/byte-lines.ts"
import { timeToYield, type Work } from "../text/work.ts"

const MAX_BUCKETS = 2 ** 20
/** Lines compared in one file, beyond a few passes over it. Only text that repeats itself gets this far. */
const SPARE_COMPARISONS = 20_000_000
const PASSES = 6

/** Lines without their endings. With `ignoresSpace`, blanks at their ends do not count. */
export interface Pattern {
  readonly lines: ReadonlyArray<Buffer>
  readonly ignoresSpace: boolean
}

/** FNV-1a of all but white space, so that one index serves searches with and without it. */
const hashOf = (bytes: Buffer, from: number, to: number): number => {
  let hash = 0x811c9dc5 | 0
  for (let at = from; at < to; at++) {
    const byte = bytes[at] as number
    if (byte > 32) hash = Math.imul(hash ^ byte, 0x01000193)
  }
  return hash ^ (hash >>> 15)
}

/** The numbers of the lines that may hold a text, rising. */
type Index = (text: Buffer) => Uint32Array

const firstAtLeast = (sorted: Uint32Array, value: number): number => {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if ((sorted[middle] as number) < value) low = middle + 1
    else high = middle
  }
  return low
}

export class LineTable {
  readonly bytes: Buffer
  readonly count: number
  readonly #starts: Uint32Array
  #index: Index | undefined
  #comparisonsLeft: number

  private constructor(bytes: Buffer, starts: Uint32Array) {
    this.bytes = bytes
    this.count = starts.length - 1
    this.#starts = starts
    this.#comparisonsLeft = SPARE_COMPARISONS + PASSES * this.count
  }

  /** Every line of `bytes` has an ending. */
  static *of(bytes: Buffer): Work<LineTable> {
    const starts = new Uint32Array(countNewlines(bytes) + 1)
    let line = 1
    const scan = (from: number, to: number): void => {
      for (let at = from; at < to; at++) if (bytes[at] === LF) starts[line++] = at + 1
    }
    for (let at = 0; at < bytes.length; at += 2 ** 18) yield scan(at, Math.min(bytes.length, at + 2 ** 18))
    return new LineTable(bytes, starts)
  }

  /** Whether searches have been given up, so that their answers mean nothing. */
  get hasGivenUp(): boolean {
    return this.#comparisonsLeft < 0
  }

  start(line: number): number {
    return this.#starts[line] as number
  }

  #textEnd(line: number): number {
    return beforeEnding(this.bytes, this.start(line + 1))
  }

  text(line: number): string {
    return this.bytes.toString("utf8", this.start(line), this.#textEnd(line))
  }

  ending(line: number): string {
    return this.start(line + 1) - this.#textEnd(line) === 2 ? "\r\n" : "\n"
  }

  #lineEquals(line: number, text: Buffer, ignoresSpace: boolean): boolean {
    const { bytes } = this
    let [from, to] = [this.start(line), this.#textEnd(line)]
    let [start, end] = [0, text.length]
    if (ignoresSpace) {
      from = afterBlanks(bytes, from, to)
      to = beforeBlanks(bytes, from, to)
      start = afterBlanks(text, 0, end)
      end = beforeBlanks(text, start, end)
    }
    this.#comparisonsLeft -= 1 + ((to - from) >> 6)
    if (to - from !== end - start) return false
    while (from < to) if (bytes[from++] !== text[start++]) return false
    return true
  }

  fits({ lines, ignoresSpace }: Pattern, at: number): boolean {
    if (at < 0 || at + lines.length > this.count) return false
    return lines.every((text, i) => this.#lineEquals(at + i, text, ignoresSpace))
  }

  /** A counting sort of the lines by their hashes. */
  *#build(): Work<Index> {
    const mask = Math.min(MAX_BUCKETS, 2 ** (33 - Math.clz32(this.count))) - 1
    const bucket = (line: number): number => hashOf(this.bytes, this.start(line), this.start(line + 1)) & mask
    const bucketStarts = new Uint32Array(mask + 2)
    const order = new Uint32Array(this.count)
    for (let line = 0; line < this.count; line++) {
      ;(bucketStarts[bucket(line)] as number)++
      if (timeToYield(line)) yield
    }
    for (let i = 1; i < bucketStarts.length; i++) (bucketStarts[i] as number) += bucketStarts[i - 1] as number
    for (let line = this.count - 1; line >= 0; line--) {
      order[--(bucketStarts[bucket(line)] as number)] = line
      if (timeToYield(line)) yield
    }
    return (text) => {
      const key = hashOf(text, 0, text.length) & mask
      return order.subarray(bucketStarts[key], bucketStarts[key + 1])
    }
  }

  /** Up to `limit` places that start from `first` to `last`, nearest to `first` (or with `backwards`, to `last`). */
  *find(pattern: Pattern, first: number, last: number, limit: number, backwards = false): Work<Array<number>> {
    this.#index ??= yield* this.#build()
    // The row of the pattern with the fewest candidates decides which places are tried.
    let rarest: Uint32Array = new Uint32Array(0)
    let rarestRow = 0
    for (const [row, text] of pattern.lines.entries()) {
      const all = this.#index(text)
      const within = all.subarray(firstAtLeast(all, first + row), firstAtLeast(all, last + row + 1))
      if (row === 0 || within.length < rarest.length) [rarest, rarestRow] = [within, row]
      if (timeToYield(row)) yield
    }
    const found: Array<number> = []
    let leftAtPause = this.#comparisonsLeft
    for (let i = 0; i < rarest.length && found.length < limit && !this.hasGivenUp; i++) {
      const at = (rarest[backwards ? rarest.length - 1 - i : i] as number) - rarestRow
      if (this.fits(pattern, at)) found.push(at)
      this.#comparisonsLeft--
      if (this.#comparisonsLeft < leftAtPause - 4096) {
        leftAtPause = this.#comparisonsLeft
        yield
      }
    }
    return found
  }
}
