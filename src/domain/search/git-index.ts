/**
 * Reads the paths out of git's index file, in versions 2 to 4 (see `git help gitformat-index`).
 *
 * `git ls-files` would do the same, but git may be absent or refuse a repository of another owner. It also runs what
 * the repository configures, and it touches a shared index when it reads one.
 */
import * as Data from "effect/Data"
import * as Either from "effect/Either"
import { timeToYield, type Work } from "../text/work.ts"

export class BadIndex extends Data.TaggedError("BadIndex")<{ readonly reason: string; readonly cause?: unknown }> {}

/** From the top of the work tree. A folder that a sparse index keeps as one entry ends in a slash. */
type Paths = ReadonlyArray<string>

export interface IndexFile {
  readonly paths: Paths
  /** Where the entry of each path starts in the file. */
  readonly starts: ReadonlyArray<number>
  readonly hashSize: number
  /** Set in a split index, which holds only the changes to a shared one. */
  readonly shared: SharedIndex | undefined
}

interface SharedIndex {
  readonly fileName: string
  /** A compressed bitmap of the shared entries that no longer count. */
  readonly deleted: Buffer
}

const HEADER_BYTES = 12
/** Times, device, inode, mode, owner and size. */
const STAT_BYTES = 40
const HAS_MORE_FLAGS = 0x4000
const NAME_LENGTH = 0xfff
/** SHA-1 and SHA-256. The file does not say which it uses, but only one of them makes its lengths add up. */
const HASH_SIZES: ReadonlyArray<number> = [20, 32]

/** The readers below throw this, as Buffer throws on a read past the end. The two exported functions catch both. */
const malformed = (cause?: unknown): BadIndex =>
  new BadIndex({ reason: "it is damaged, or of an unknown format", cause })

/** A number of seven bits a byte, and the position after it. */
const readVarint = (file: Buffer, start: number): readonly [number, number] => {
  let at = start
  let byte = file.readUInt8(at++)
  let value = byte & 0x7f
  while (byte & 0x80) {
    byte = file.readUInt8(at++)
    value = (value + 1) * 128 + (byte & 0x7f)
  }
  return [value, at]
}

function* readEntries(file: Buffer, hashSize: number): Work<Pick<IndexFile, "paths" | "starts"> & { end: number }> {
  const isCompressed = file.readUInt32BE(4) === 4
  const count = file.readUInt32BE(8)
  const paths: Array<string> = []
  const starts: Array<number> = []
  const name = Buffer.allocUnsafe(2 ** 16)
  let length = 0
  let start = HEADER_BYTES
  while (paths.length < count) {
    const flags = file.readUInt16BE(start + STAT_BYTES + hashSize)
    const afterFlags = start + STAT_BYTES + hashSize + (flags & HAS_MORE_FLAGS ? 4 : 2)
    // In version 4, a name says how many bytes to drop from the name before it, and what to add.
    const [dropped, from] = isCompressed ? readVarint(file, afterFlags) : [length, afterFlags]
    const to = file.indexOf(0, from)
    if (to < 0 || dropped > length) throw malformed()
    length += (isCompressed ? file.copy(name, length - dropped, from, to) : to - from) - dropped
    if (Math.min(length, NAME_LENGTH) !== (flags & NAME_LENGTH)) throw malformed()
    paths.push(isCompressed ? name.toString("utf8", 0, length) : file.toString("utf8", from, to))
    starts.push(start)
    // The other versions pad an entry to a multiple of eight bytes.
    start = isCompressed ? to + 1 : start + Math.ceil((to + 1 - start) / 8) * 8
    if (timeToYield(paths.length)) yield
  }
  return { paths, starts, end: start }
}

const readExtensions = (file: Buffer, start: number, hashSize: number): SharedIndex | undefined => {
  const end = file.length - hashSize
  let shared: SharedIndex | undefined
  let at = start
  while (at < end) {
    const name = file.toString("latin1", at, at + 4)
    const size = file.readUInt32BE(at + 4)
    const data = file.subarray(at + 8, at + 8 + size)
    if (name === "link") {
      const hash = data.toString("hex", 0, hashSize)
      if (/[^0]/.test(hash)) shared = { fileName: `sharedindex.${hash}`, deleted: data.subarray(hashSize) }
    } else if (name !== "sdir" && !/^[A-Z]/.test(name)) {
      // Only an extension whose name starts with a capital may be skipped.
      throw malformed()
    }
    at += 8 + size
  }
  if (at !== end) throw malformed()
  return shared
}

export function* parseIndex(file: Buffer): Work<Either.Either<IndexFile, BadIndex>> {
  if (file.length < HEADER_BYTES || file.toString("latin1", 0, 4) !== "DIRC") return Either.left(malformed())
  const version = file.readUInt32BE(4)
  if (version < 2 || version > 4) return Either.left(new BadIndex({ reason: `it has the unknown version ${version}` }))
  for (const hashSize of HASH_SIZES) {
    try {
      const { paths, starts, end } = yield* readEntries(file, hashSize)
      return Either.right({ paths, starts, hashSize, shared: readExtensions(file, end, hashSize) })
    } catch {
      // Try the other hash.
    }
  }
  return Either.left(malformed())
}

/**
 * The first `count` bits of an EWAH bitmap, one a byte. The bitmap is a series of 64-bit words. A marker word gives a
 * run of words that are all zeros or all ones, and the number of plain words that follow it.
 */
const expandBitmap = (bitmap: Buffer, count: number): Uint8Array => {
  const bits = new Uint8Array(count)
  const words = bitmap.length === 0 ? 0 : bitmap.readUInt32BE(4)
  const wordAt = (index: number): bigint => bitmap.readBigUInt64BE(8 + index * 8)
  let position = 0
  for (let index = 0; index < words; ) {
    const marker = wordAt(index++)
    const run = Number((marker >> 1n) & 0xffffffffn) * 64
    bits.fill(Number(marker & 1n), position, position + run)
    position += run
    for (let plain = Number(marker >> 33n); plain > 0; plain--) {
      const word = wordAt(index++)
      for (let bit = 0n; bit < 64n; bit++) bits[position++] = Number((word >> bit) & 1n)
    }
  }
  return bits
}

/** The paths of a split index. An entry that only replaces a shared one has no name. */
export const joinSplit = (own: Paths, shared: Paths, deleted: Buffer): Either.Either<Paths, BadIndex> =>
  Either.try({ try: () => expandBitmap(deleted, shared.length), catch: malformed }).pipe(
    Either.map((isDeleted) => shared.filter((_, index) => !isDeleted[index])),
    Either.map((kept) => kept.concat(own.filter((path) => path !== ""))),
  )
