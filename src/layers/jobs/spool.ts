/**
 * Stores the bytes of one job's output, in bounded memory and disk. A little output stays in memory. More goes to a
 * file (the head), until that is full or the disk is. From then on only the latest bytes (the tail) are kept, and the
 * ones between head and tail are a gap.
 */
import { LogFile } from "../../platform/log-file.ts"
import { attempt } from "../../platform/stat.ts"
import type { ScratchFile } from "../../services/scratch.ts"

const KIB = 1024
const MIB = KIB * KIB

export interface SpoolLimits {
  /** A finished job's output up to this size needs no file. */
  readonly memory: number
  /** So many bytes are collected for one write to the file. */
  readonly batch: number
  readonly head: number
  /** Between half of this and all of it is kept after a gap. */
  readonly tail: number
}

/** Head, gap notice and tail come to at most 64 MiB. */
const SPOOL_LIMITS: SpoolLimits = { memory: 32 * KIB, batch: 512 * KIB, head: 62 * MIB - KIB, tail: 2 * MIB }

/** What a finished job keeps of its end when the disk took none of it: enough for a result. */
const UNSAVED_BYTES = 96 * KIB

/** Where the output lies in the file. A tail that the file lacks is part of the gap. */
export interface SpoolState {
  readonly size: number
  readonly headSize: number
  readonly tailSize: number
  readonly tailPosition: number
}

const NOTHING = Buffer.alloc(0)

export class Spool {
  /** Of all the output so far, the gap included. */
  size = 0
  /** A reader was given the file's path. */
  isPublished = false
  readonly #newFile: () => ScratchFile
  readonly #limits: SpoolLimits
  #scratch: ScratchFile | undefined
  #file: LogFile | undefined
  /** The disk space that the file may use. */
  #reserved = 0
  #isHeadFull = false
  #isClosed = false
  /** The file starts with this many bytes of the output. */
  #headSize = 0
  /** The start of the output, for when the file could not be written. */
  #headInMemory: Buffer = NOTHING
  /** Its first `#tailSize` bytes are the latest output, which follows the head or the gap. */
  #tail: Buffer = NOTHING
  #tailSize = 0
  /** Where the tail was last written in the file, and the size of the output at that time. */
  #savedTail = { position: 0, outputSize: -1 }

  constructor(newFile: () => ScratchFile, limits: SpoolLimits = SPOOL_LIMITS) {
    this.#newFile = newFile
    this.#limits = limits
  }

  append(bytes: Buffer): void {
    // Once its path is known the file is kept current. Until then, few large writes cost a fraction of many small ones.
    const batch = this.isPublished ? 0 : this.#limits.batch
    if (this.#tailSize + bytes.length > batch) this.#flush()
    const isWritten = bytes.length > batch && this.#appendToHead(bytes)
    if (!isWritten) this.#appendToTail(bytes)
    this.size += bytes.length
  }

  /** The bytes from `from`, up to `to` or to a gap. Empty if `from` is in one, or the file is gone. */
  read(from: number, to: number): Buffer {
    const tailStart = this.#tailStart
    if (from >= tailStart) return this.#readTail(from - tailStart, to - tailStart)
    const head = this.#readHead(from, to)
    const goesOnInTail = from + head.length === tailStart && to > tailStart
    return goesOnInTail ? Buffer.concat([head, this.read(tailStart, to)]) : head
  }

  /** The first offset after the gap; with no gap, 0. */
  get gapEnd(): number {
    return this.#tailStart > this.#headSize ? this.#tailStart : 0
  }

  /** Brings the file up to date, gap and tail included. Gives its path, or undefined if that failed. */
  publish(): string | undefined {
    this.isPublished = true
    return this.#save()
  }

  get isFull(): boolean {
    return this.#isHeadFull
  }

  /** Brings the file up to date, and says how to read it. */
  checkpoint(): SpoolState {
    if (this.size > 0) this.#save()
    const { position, outputSize } = this.#savedTail
    const tailSize = outputSize === this.size ? this.#tailSize : 0
    return { size: this.size, headSize: this.#headSize, tailSize, tailPosition: position }
  }

  /** Goes on from an earlier server's checkpoint. `goesOn`: more output may come. */
  restore(state: SpoolState, goesOn: boolean): void {
    this.size = state.size
    this.#scratch = state.size > 0 ? attempt(this.#newFile) : undefined
    const file = this.#scratch && new LogFile(this.#scratch.path)
    const fileSize = state.tailSize > 0 ? state.tailPosition + state.tailSize : state.headSize
    if (file && fileSize > 0 && file.read(fileSize - 1, 1).length > 0) {
      this.#headSize = state.headSize
      this.#tailSize = state.tailSize
      this.#reserved = fileSize
      this.#savedTail = { position: state.tailPosition, outputSize: state.size }
    }
    this.#file = file
    this.#isHeadFull = this.#headSize < this.size
    if (!goesOn || !file) return
    this.#tail = file.read(state.tailPosition, this.#tailSize)
    // What was written after the checkpoint is not counted in it.
    attempt(() => file.open(this.#reserved))
  }

  #save(): string | undefined {
    this.#flush()
    if (this.#tailSize === 0 || this.#savedTail.outputSize === this.size) return this.#scratch?.path
    const gap = this.#tailStart - this.#headSize
    const notice = Buffer.from(gap > 0 ? `\n... [${gap} bytes not kept: the log is full] ...\n` : "")
    const rest = Buffer.concat([notice, this.#tail.subarray(0, this.#tailSize)])
    if (!this.#reserve(this.#headSize + rest.length)) return undefined
    if (!this.#file?.write(rest, this.#headSize, { truncate: true })) return undefined
    this.#savedTail = { position: this.#headSize + notice.length, outputSize: this.size }
    return this.#scratch?.path
  }

  /** No more output comes. Unless there is little, what is in memory moves to the file. */
  close(): void {
    const isSmall = this.size <= this.#limits.memory
    if ((this.#file || !isSmall) && this.#save()) this.#tail = NOTHING
    else this.#shrinkTail()
    // A copy, since the command may have removed its own log.
    if (isSmall && this.#file?.isOpen) this.#headInMemory = this.#file.read(0, this.#headSize)
    this.#closeFile()
    this.#isClosed = true
  }

  get #tailStart(): number {
    return this.size - this.#tailSize
  }

  #readHead(from: number, to: number): Buffer {
    if (!this.#file || this.#headInMemory.length >= this.#headSize) return this.#headInMemory.subarray(from, to)
    return this.#file.read(from, Math.min(to, this.#headSize) - from)
  }

  #readTail(from: number, to: number): Buffer {
    if (!this.#file || this.#tail !== NOTHING) return this.#tail.subarray(from, to)
    return this.#file.read(this.#savedTail.position + from, to - from)
  }

  /** Moves the tail to the end of the head, if there is space. A finished job with no file gets one here. */
  #flush(): void {
    if (this.#isHeadFull || (this.#isClosed && this.#file)) return
    try {
      this.#scratch ??= this.#newFile()
      this.#file ??= new LogFile(this.#scratch.path).open()
    } catch {
      this.#scratch = undefined
    }
    if (this.#appendToHead(this.#tail.subarray(0, this.#tailSize))) this.#tailSize = 0
    if (this.#isClosed) this.#closeFile()
  }

  #closeFile(): void {
    this.#file?.close()
    this.#scratch?.finish()
  }

  /** After the first failure, the head is full. */
  #appendToHead(bytes: Buffer): boolean {
    const end = this.#headSize + bytes.length
    const spaceForTail = Math.min(this.#headSize, this.#limits.tail + KIB)
    const hasSpace = !this.#isHeadFull && end <= this.#limits.head && this.#reserve(end + spaceForTail)
    if (hasSpace && this.#file?.write(bytes, this.#headSize)) this.#headSize = end
    else this.#isHeadFull = true
    return !this.#isHeadFull
  }

  #reserve(fileSize: number): boolean {
    if (fileSize <= this.#reserved) return true
    if (!this.#file?.isOpen || !this.#scratch?.grow(fileSize - this.#reserved)) return false
    this.#reserved = fileSize
    return true
  }

  #appendToTail(bytes: Buffer): void {
    const { tail: limit, memory } = this.#limits
    if (this.#tailSize + bytes.length > limit) {
      if (this.#tailStart === 0)
        this.#headInMemory = Buffer.concat([this.#tail.subarray(0, this.#tailSize), bytes], memory)
      const keep = Math.min(this.#tailSize, Math.max(0, limit / 2 - bytes.length))
      this.#tail.copyWithin(0, this.#tailSize - keep, this.#tailSize)
      this.#tailSize = keep
    }
    const added = bytes.subarray(-limit)
    const needed = this.#tailSize + added.length
    if (needed > this.#tail.length) {
      const grown = Buffer.allocUnsafe(Math.min(limit, needed * 2))
      this.#tail.copy(grown, 0, 0, this.#tailSize)
      this.#tail = grown
    }
    this.#tailSize += added.copy(this.#tail, this.#tailSize)
  }

  /** Frees the memory that a finished job does not need. */
  #shrinkTail(): void {
    const dropped = Math.max(0, this.#tailSize - UNSAVED_BYTES)
    if (dropped > 0 && this.#tailStart === 0) this.#headInMemory = Buffer.concat([this.#tail], this.#limits.memory)
    this.#tail = Buffer.from(this.#tail.subarray(dropped, this.#tailSize))
    this.#tailSize -= dropped
  }
}
