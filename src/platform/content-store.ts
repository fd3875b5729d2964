/**
 * Copies of file contents, one file each, named as git names a blob. The calls are synchronous, and long ones pause:
 * a trip to the thread pool would cost more than most of them. They throw the system's errors.
 */
import { createHash, randomUUID } from "node:crypto"
import * as fs from "node:fs"
import type { Work } from "../domain/text/work.ts"
import { INLINE_BYTES } from "./inline-io.ts"
import { attempt, statOf } from "./stat.ts"

/** Without O_NONBLOCK, opening a FIFO that has taken the file's place would wait for a writer. */
const READ_NOW = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK | fs.constants.O_NOFOLLOW
const PRIVATE = 0o600

export interface Content {
  readonly hash: string
  readonly size: number
}

const blobHash = (size: number) => createHash("sha1").update(`blob ${size}\0`)

/** The file as far as `size`, which may be past its end by now. A piece is overwritten by the next. */
function* pieces(path: string, size: number): Generator<Buffer> {
  const descriptor = fs.openSync(path, READ_NOW)
  try {
    const buffer = Buffer.allocUnsafe(Math.min(size, INLINE_BYTES))
    for (let left = size; left > 0; ) {
      const count = fs.readSync(descriptor, buffer, 0, Math.min(left, buffer.length), null)
      if (count === 0) return
      left -= count
      yield buffer.subarray(0, count)
    }
  } finally {
    fs.closeSync(descriptor)
  }
}

/** Undefined if the file is shorter than `size`. */
function* hashFile(path: string, size: number, visit?: (piece: Buffer) => void): Work<string | undefined> {
  const hash = blobHash(size)
  let count = 0
  for (const piece of pieces(path, size)) {
    if (count > 0) yield
    count += piece.length
    hash.update(piece)
    visit?.(piece)
  }
  return count === size ? hash.digest("hex") : undefined
}

/** The error of a copy that failed at its source, and not in the store. */
export const isReadError = (error: unknown, source: string): boolean => {
  const { path, syscall } = error as NodeJS.ErrnoException
  return path === source || syscall === "read"
}

export class ContentStore {
  private readonly folder: string
  private readonly buffer = Buffer.allocUnsafe(INLINE_BYTES)

  constructor(folder: string) {
    this.folder = folder
    fs.mkdirSync(folder, { recursive: true })
  }

  pathOf(hash: string): string {
    return `${this.folder}/${hash}`
  }

  freeBytes(): number {
    const { bavail, bsize } = fs.statfsSync(this.folder)
    return bavail * bsize
  }

  /** A copy that a crash cut short has another size. */
  has({ hash, size }: Content): boolean {
    return statOf(this.pathOf(hash))?.size === size
  }

  /** Reads the whole copy, and removes a damaged one so that it can be made again. */
  *isIntact(content: Content): Work<boolean> {
    if (!this.has(content)) return false
    const isIntact = (yield* hashFile(this.pathOf(content.hash), content.size)) === content.hash
    if (!isIntact) fs.rmSync(this.pathOf(content.hash))
    return isIntact
  }

  read({ hash }: Content): Buffer | undefined {
    return attempt(() => fs.readFileSync(this.pathOf(hash)))
  }

  add(bytes: Buffer): Content {
    const content = { hash: blobHash(bytes.length).update(bytes).digest("hex"), size: bytes.length }
    if (this.has(content)) return content
    try {
      fs.writeFileSync(this.pathOf(content.hash), bytes, { mode: PRIVATE })
    } catch (error) {
      fs.rmSync(this.pathOf(content.hash), { force: true })
      throw error
    }
    return content
  }

  /** Undefined if a large file shrank while it was read. */
  *addFile(path: string, size: number): Work<Content | undefined> {
    if (size <= INLINE_BYTES) return this.add(this.readSmall(path, size))
    const known = yield* hashFile(path, size)
    if (known && this.has({ hash: known, size })) return { hash: known, size }
    const temporary = this.pathOf(`${randomUUID()}.tmp`)
    const descriptor = fs.openSync(temporary, "wx", PRIVATE)
    try {
      const hash = yield* hashFile(path, size, (piece) => fs.writeFileSync(descriptor, piece))
      if (hash) fs.renameSync(temporary, this.pathOf(hash))
      return hash ? { hash, size } : undefined
    } finally {
      fs.closeSync(descriptor)
      fs.rmSync(temporary, { force: true })
    }
  }

  /** Valid until the next call. A new buffer for each file would add its size to the memory of an idle server. */
  private readSmall(path: string, size: number): Buffer {
    const descriptor = fs.openSync(path, READ_NOW)
    try {
      let length = 0
      for (let count = 1; count > 0 && length < size; length += count) {
        count = fs.readSync(descriptor, this.buffer, length, size - length, null)
      }
      return this.buffer.subarray(0, length)
    } finally {
      fs.closeSync(descriptor)
    }
  }

  *keepOnly(hashes: ReadonlySet<string>): Work<void> {
    const folder = fs.opendirSync(this.folder)
    try {
      for (let entry = folder.readSync(); entry; entry = folder.readSync()) {
        if (!hashes.has(entry.name)) fs.rmSync(this.pathOf(entry.name), { force: true })
        yield
      }
    } finally {
      folder.closeSync()
    }
  }
}
