/** The blobs that git's index names, for the files that are still as git last saw them. */
import type { IndexFile } from "../search/git-index.ts"
import { firstFrom } from "../search/tracked-paths.ts"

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
  /** Entries whose blob is not the file's content. */
  readonly converted: Set<number> = new Set()
  private readonly file: Buffer
  private readonly view: DataView
  private readonly index: IndexFile
  private readonly writtenMs: number
  private last = -1

  constructor(file: Buffer, index: IndexFile, writtenMs: number) {
    this.file = file
    this.view = new DataView(file.buffer, file.byteOffset, file.length)
    this.index = index
    this.writtenMs = writtenMs
  }

  entries(): ReadonlyArray<number> {
    return this.index.starts.filter((entry) => this.isUsable(entry))
  }

  hashAt(entry: number): string {
    return this.file.toString("hex", entry + AT.hash, entry + AT.flags)
  }

  /** The size of the file, which is not that of its blob if git converted it. */
  sizeAt(entry: number): number {
    return this.view.getUint32(entry + AT.size)
  }

  /** `path` is from the top of the work tree. */
  hashOf(path: string, { ino, size, mtimeMs, ctimeMs }: FileStats): string | undefined {
    const entry = this.find(path)
    // A file as new as the index may have been written again within that tick of the clock.
    if (entry === undefined || !this.isUsable(entry) || ctimeMs >= this.writtenMs) return undefined
    const isSame =
      this.sizeAt(entry) === size &&
      this.view.getUint32(entry + AT.inode) === ino % 2 ** 32 &&
      this.isTime(entry + AT.mtime, mtimeMs) &&
      this.isTime(entry + AT.ctime, ctimeMs)
    return isSame ? this.hashAt(entry) : undefined
  }

  /**
   * A scan asks in nearly the index's order, so the next entry is tried first. Git sorts by bytes, which for a few rare
   * characters is not JavaScript's order. Such a name may be missed, and its file is then copied.
   */
  private find(path: string): number | undefined {
    const { paths, starts } = this.index
    const at = paths[this.last + 1] === path ? this.last + 1 : firstFrom(paths, path)
    if (paths[at] !== path) return undefined
    this.last = at
    return starts[at]
  }

  private isUsable(entry: number): boolean {
    const isUsual = (this.view.getUint16(entry + AT.flags) & UNUSUAL_FLAGS) === 0
    return isUsual && this.view.getUint32(entry + AT.mode) >>> 12 === REGULAR_FILE && !this.converted.has(entry)
  }

  private isTime(at: number, ms: number): boolean {
    return Math.abs(this.view.getUint32(at) * 1000 + this.view.getUint32(at + 4) / 1e6 - ms) < TIME_ERROR_MS
  }
}
