/**
 * A file of keys. Each use of a key has a slot with two parts, written once each: one before its call acts, and one when
 * it is over. A part is JSON, padded with spaces and written over zeros, so one that is not whole does not parse.
 * Zeros after the last slot are the room that is reserved for more.
 */
import type { RecordFile } from "../../platform/record-file.ts"
import { attempt } from "../../platform/stat.ts"

const START_BYTES = 160
const SLOT_BYTES = 256
const RESERVED_SLOTS = 1024
/** Slots are read, and reserved, this many at a time. */
const STEP_SLOTS = 32

export type Start = readonly [key: string, fingerprint: string, keyId: string, time: number]
export type ResultPlace = readonly [file: string, position: number, length: number]
/** A slot is "released" when its call was not run under it. */
export type End = readonly [state: "ended" | "cut off" | "released", time: number, result?: ResultPlace]

export interface KeyUse {
  readonly start: Start
  readonly end: End | undefined
}

const parse = <A>(bytes: Buffer): A | undefined =>
  bytes.includes(0) ? undefined : attempt(() => JSON.parse(bytes.toString()))

export class KeyFile {
  readonly file: RecordFile
  /** The number of slots in use. */
  count = 0
  /** Calls of this server that have yet to end here. */
  running = 0
  lastWrite = 0
  /** A key's latest slot. Only this is kept on the heap: the disk says what it holds. */
  readonly #slots = new Map<string, number>()
  #size = 0

  constructor(file: RecordFile) {
    this.file = file
  }

  /** Catches up with the server that writes the file. Gives the number of new slots. */
  readNew(): number {
    const before = this.count
    for (;;) {
      const bytes = this.file.read(this.count * SLOT_BYTES, STEP_SLOTS * SLOT_BYTES)
      for (let at = 0; at < STEP_SLOTS * SLOT_BYTES; at += SLOT_BYTES) {
        const part = bytes.subarray(at, at + START_BYTES)
        if (part.length < START_BYTES || part.includes(0)) return this.count - before
        const start = parse<Start>(part)
        if (start) this.#slots.set(start[0], this.count)
        this.count++
      }
    }
  }

  find(key: string): KeyUse | undefined {
    const slot = this.#slots.get(key)
    if (slot === undefined) return undefined
    const bytes = this.file.read(slot * SLOT_BYTES, SLOT_BYTES)
    const start = parse<Start>(bytes.subarray(0, START_BYTES))
    return start && { start, end: parse<End>(bytes.subarray(START_BYTES)) }
  }

  /** Goes on with the file of a server that has gone. Its calls that had not ended were cut off. */
  takeOver(now: number): void {
    const { size, mtimeMs } = this.file.stat()
    const bytes = this.file.read(0, size)
    this.#size = size
    this.lastWrite = mtimeMs
    for (let slot = 0; slot < this.count; slot++) {
      const end = bytes.subarray(slot * SLOT_BYTES + START_BYTES, (slot + 1) * SLOT_BYTES)
      if (!parse(end)) this.writeEnd(slot, ["cut off", now])
    }
    const rest = bytes.subarray(this.count * SLOT_BYTES)
    const isTorn = !rest.equals(Buffer.alloc(rest.length))
    if (isTorn) this.file.write(rest.fill(0), this.count * SLOT_BYTES)
  }

  /** Gives the new slot. */
  append(start: Start, now: number): number {
    const bytes = Buffer.alloc(SLOT_BYTES)
    bytes.write(JSON.stringify(start).padEnd(START_BYTES))
    this.file.write(bytes, this.count * SLOT_BYTES)
    this.#slots.set(start[0], this.count)
    this.lastWrite = now
    return this.count++
  }

  writeEnd(slot: number, end: End): void {
    const bytes = Buffer.from(JSON.stringify(end).padEnd(SLOT_BYTES - START_BYTES))
    this.file.write(bytes, slot * SLOT_BYTES + START_BYTES)
    this.lastWrite = end[1]
  }

  /** This also makes most syncs cheap, since the file does not grow with each key. */
  reserve(): void {
    if (this.#size >= (this.count + RESERVED_SLOTS) * SLOT_BYTES) return
    const from = Math.max(this.#size, this.count * SLOT_BYTES)
    const to = (this.count + RESERVED_SLOTS + STEP_SLOTS) * SLOT_BYTES
    this.file.write(Buffer.alloc(to - from), from)
    this.#size = to
  }

  freeReserve(): void {
    this.#size = this.count * SLOT_BYTES
    this.file.truncate(this.#size)
  }
}
