import { closeSync, constants, fstatSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs"

/**
 * The file for a command's output. Calls are synchronous: they reach only the page cache, and they slow a command down
 * to what can be stored. Only `open` throws, since a full disk must not stop the command.
 */
export class LogFile {
  readonly #path: string
  #fd: number | undefined

  constructor(path: string) {
    this.#path = path
  }

  /** For writing. Makes the file, or keeps this many of the bytes that it holds. */
  open(keptBytes = 0): this {
    this.#fd = openSync(this.#path, constants.O_RDWR | constants.O_CREAT, 0o600)
    // After a truncation to nothing, even of a new file, ext4 writes the whole file out when it is closed.
    if (fstatSync(this.#fd).size !== keptBytes) ftruncateSync(this.#fd, keptBytes)
    return this
  }

  get isOpen(): boolean {
    return this.#fd !== undefined
  }

  /** True if all the bytes were written. With `truncate`, the file then ends with them. */
  write(bytes: Buffer, position: number, { truncate = false } = {}): boolean {
    if (this.#fd === undefined) return false
    try {
      const written = writeSync(this.#fd, bytes, 0, bytes.length, position)
      if (truncate) ftruncateSync(this.#fd, position + written)
      return written === bytes.length
    } catch {
      return false
    }
  }

  /** Works while it is not open too. Empty if the file is gone. */
  read(position: number, length: number): Buffer {
    if (length <= 0) return Buffer.alloc(0)
    const bytes = Buffer.allocUnsafe(length)
    let fd = this.#fd
    try {
      fd ??= openSync(this.#path, "r")
      return bytes.subarray(0, readSync(fd, bytes, 0, length, position))
    } catch {
      return Buffer.alloc(0)
    } finally {
      if (fd !== undefined && fd !== this.#fd) closeSync(fd)
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd)
    this.#fd = undefined
  }
}
