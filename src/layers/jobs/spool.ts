/**
 * The bytes of one job's output, in bounded memory and disk. A little output stays in memory. More goes to a file,
 * until that is full or the disk is; from then on only the latest bytes are kept, and the ones between are a gap.
 * Calls are synchronous: they reach the page cache only, and that slows a writer down to what can be stored.
 */
import { closeSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs"
import type { ScratchFile } from "../../services/scratch.ts"

const KIB = 1024
const MIB = KIB * KIB

export interface SpoolLimits {
  /** A finished job's output up to this size needs no file. */
  readonly memory: number
  readonly batch: number
  readonly head: number
  /** Between half of this and all of it is kept after a gap. */
  readonly tail: number
}

/** Head, gap notice and tail come to at most 64 MiB. */
export const SPOOL_LIMITS: SpoolLimits = { memory: 32 * KIB, batch: 512 * KIB, head: 62 * MIB - KIB, tail: 2 * MIB }

/** What a finished job keeps of its end when the disk took none of it: enough for a result. */
const UNSAVED_BYTES = 96 * KIB

const NOTHING = Buffer.alloc(0)

export class Spool {
  size = 0
  readonly #newFile: () => ScratchFile
  readonly #limits: SpoolLimits
  #file: ScratchFile | undefined
  #fd: number | undefined
  #full = false
  #closed = false
  #published = false
  /** The file starts with this many bytes of the output. */
  #written = 0
  /** Stands in for the file's start when that could not be written. */
  #opening: Buffer = NOTHING
  /** The latest `#held` bytes, which follow the file's part or the gap. */
  #buffer: Buffer = NOTHING
  #held = 0
  /** Where the file holds the latest bytes, and how far it has been paid for. */
  #tailAt = 0
  #claimed = 0
  #publishedSize = -1

  constructor(newFile: () => ScratchFile, limits: SpoolLimits = SPOOL_LIMITS) {
    this.#newFile = newFile
    this.#limits = limits
  }

  append(bytes: Buffer): void {
    // Once its path is known the file is kept current. Until then, few large writes cost a fraction of many small ones.
    const batch = this.#published ? 0 : this.#limits.batch
    if (this.#held + bytes.length > batch) this.#flush()
    if (!(bytes.length > batch && this.#extendFile(bytes))) this.#hold(bytes)
    this.size += bytes.length
  }

  /** The bytes from `from`, up to `to` or to a gap. Empty if `from` is in one, or the file is gone. */
  read(from: number, to: number): Buffer {
    const intoTail = from - this.#tailStart
    if (intoTail >= 0 && this.#buffer !== NOTHING) return this.#buffer.subarray(intoTail, to - this.#tailStart)
    if (intoTail >= 0) return this.#readFile(this.#tailAt + intoTail, to - from)
    const start =
      this.#written > 0 ? this.#readFile(from, Math.min(to, this.#written) - from) : this.#opening.subarray(from, to)
    return from + start.length === this.#tailStart && to > this.#tailStart
      ? Buffer.concat([start, this.read(this.#tailStart, to)])
      : start
  }

  /** The first offset after the gap; with no gap, 0. */
  get gapEnd(): number {
    return this.#tailStart > this.#written ? this.#tailStart : 0
  }

  get #tailStart(): number {
    return this.size - this.#held
  }

  /** Brings the file up to date, gap and tail included. Gives its path, or undefined if that failed. */
  publish(): string | undefined {
    this.#published = true
    this.#flush()
    if (this.#held === 0 || this.#publishedSize === this.size) return this.#file?.path
    const gap = this.#tailStart - this.#written
    const notice = Buffer.from(gap > 0 ? `\n... [${gap} bytes not kept: the log is full] ...\n` : "")
    const tail = Buffer.concat([notice, this.#buffer.subarray(0, this.#held)])
    if (!this.#write(tail, this.#written, true)) return undefined
    this.#tailAt = this.#written + notice.length
    this.#publishedSize = this.size
    return this.#file?.path
  }

  /** No more output comes. Unless there is little, what is held in memory moves to the file. */
  close(): void {
    if ((this.#file || this.size > this.#limits.memory) && this.publish()) this.#buffer = NOTHING
    else {
      const dropped = Math.max(0, this.#held - UNSAVED_BYTES)
      if (dropped > 0 && this.#tailStart === 0) this.#opening = Buffer.concat([this.#buffer], this.#limits.memory)
      this.#buffer = Buffer.from(this.#buffer.subarray(dropped, this.#held))
      this.#held -= dropped
    }
    this.#release()
    this.#closed = true
  }

  #release(): void {
    if (this.#fd !== undefined) closeSync(this.#fd)
    this.#fd = undefined
    this.#file?.finish()
  }

  #flush(): void {
    if (this.#full || (this.#closed && this.#file)) return
    try {
      this.#file ??= this.#newFile()
      this.#fd ??= openSync(this.#file.path, "w+")
    } catch {
      this.#file = undefined
    }
    if (this.#extendFile(this.#buffer.subarray(0, this.#held))) this.#held = 0
    if (this.#closed) this.#release()
  }

  #extendFile(bytes: Buffer): boolean {
    this.#full ||= this.#written + bytes.length > this.#limits.head || !this.#write(bytes, this.#written, false)
    if (!this.#full) this.#written += bytes.length
    return !this.#full
  }

  /** The head always leaves room in the shared budget for the tail that may have to follow it. */
  #write(bytes: Buffer, at: number, last: boolean): boolean {
    if (this.#fd === undefined) return false
    const needed = at + bytes.length + (last ? 0 : Math.min(at, this.#limits.tail + KIB)) - this.#claimed
    if (needed > 0 && !this.#file?.grow(needed)) return false
    this.#claimed += Math.max(0, needed)
    try {
      const whole = writeSync(this.#fd, bytes, 0, bytes.length, at) === bytes.length
      if (last) ftruncateSync(this.#fd, at + bytes.length)
      return whole
    } catch {
      return false
    }
  }

  #hold(bytes: Buffer): void {
    const { tail, memory } = this.#limits
    if (this.#held + bytes.length > tail) {
      if (this.#tailStart === 0) this.#opening = Buffer.concat([this.#buffer.subarray(0, this.#held), bytes], memory)
      const keep = Math.min(this.#held, Math.max(0, tail / 2 - bytes.length))
      this.#buffer.copyWithin(0, this.#held - keep, this.#held)
      this.#held = keep
    }
    const kept = bytes.subarray(-tail)
    const needed = this.#held + kept.length
    if (needed > this.#buffer.length) {
      const grown = Buffer.allocUnsafe(Math.min(tail, needed * 2))
      this.#buffer.copy(grown, 0, 0, this.#held)
      this.#buffer = grown
    }
    this.#held += kept.copy(this.#buffer, this.#held)
  }

  #readFile(at: number, length: number): Buffer {
    if (!this.#file || length <= 0) return NOTHING
    const bytes = Buffer.allocUnsafe(length)
    let fd = this.#fd
    try {
      fd ??= openSync(this.#file.path, "r")
      return bytes.subarray(0, readSync(fd, bytes, 0, length, at))
    } catch {
      return NOTHING
    } finally {
      if (fd !== undefined && fd !== this.#fd) closeSync(fd)
    }
  }
}
