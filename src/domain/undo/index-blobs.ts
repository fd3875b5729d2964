/** The blobs that git's index names, for the files that are still as git last saw them. */
import type { IndexFile } from "../search/git-index.ts"

/** Where the fields lie in an entry (see `git help gitformat-index`). */
const AT = { ctime: 0, mtime: 8, inode: 20, mode: 24, size: 36, hash: 40, flags: 60 } as const
/** An entry in a merge conflict, or with more flags, such as one that is only meant to be added. */
const UNUSUAL_FLAGS = 0x7000
const REGULAR_FILE = 0b1000
/** Node gives times in fractions of a millisecond, which lose the last digits. */
const TIME_ERROR_MS = 0.001

interface FileStats {
  readonly ino: number
  readonly size: number
  readonly mtimeMs: number
  readonly ctimeMs: number
}

/** For an index with SHA-1 hashes. An entry is known by its position in the file. */
export class IndexBlobs {
  readonly entries: Map<string, number> = new Map()
  private readonly file: Buffer
  private readonly writtenMs: number

  constructor(file: Buffer, { paths, starts }: IndexFile, writtenMs: number) {
    this.file = file
    this.writtenMs = writtenMs
    starts.forEach((start, index) => {
      const isUsual = (file.readUInt16BE(start + AT.flags) & UNUSUAL_FLAGS) === 0
      const isFile = file.readUInt32BE(start + AT.mode) >>> 12 === REGULAR_FILE
      if (isUsual && isFile) this.entries.set(paths[index] as string, start)
    })
  }

  hashAt(entry: number): string {
    return this.file.toString("hex", entry + AT.hash, entry + AT.flags)
  }

  /** The size of the file, which is not that of its blob if git converted it. */
  sizeAt(entry: number): number {
    return this.file.readUInt32BE(entry + AT.size)
  }

  /** `path` is from the top of the work tree. */
  hashOf(path: string, { ino, size, mtimeMs, ctimeMs }: FileStats): string | undefined {
    const entry = this.entries.get(path)
    // A file as new as the index may have been written again within that tick of the clock.
    if (entry === undefined || ctimeMs >= this.writtenMs) return undefined
    const isSame =
      this.sizeAt(entry) === size &&
      this.file.readUInt32BE(entry + AT.inode) === ino % 2 ** 32 &&
      this.isTime(entry + AT.mtime, mtimeMs) &&
      this.isTime(entry + AT.ctime, ctimeMs)
    return isSame ? this.hashAt(entry) : undefined
  }

  private isTime(at: number, ms: number): boolean {
    return Math.abs(this.file.readUInt32BE(at) * 1000 + this.file.readUInt32BE(at + 4) / 1e6 - ms) < TIME_ERROR_MS
  }
}
