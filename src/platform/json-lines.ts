/** A file of JSON values, one to a line. Calls are synchronous, reach only the page cache, and never throw. */
import { closeSync, fstatSync, openSync, renameSync, writeFileSync, writeSync } from "node:fs"
import { removeFile } from "./record-file.ts"
import { attempt, textOf } from "./stat.ts"

/** The line feed comes first, so that a torn line spoils no later one. */
const toLine = (value: unknown): string => `\n${JSON.stringify(value)}`

export class JsonLines {
  /** Characters appended since the file was last replaced. */
  appended = 0
  readonly #path: string
  #fd: number | undefined

  constructor(path: string) {
    this.#path = path
  }

  /** Leaves out torn lines. */
  read(): ReadonlyArray<unknown> {
    return (textOf(this.#path) ?? "").split("\n").flatMap((line) => attempt(() => JSON.parse(line)) ?? [])
  }

  /** True if all of it was written. */
  append(value: unknown): boolean {
    const line = toLine(value)
    this.appended += line.length
    const written = attempt(() => {
      this.#fd ??= openSync(this.#path, "a", 0o600)
      return writeSync(this.#fd, line)
    })
    return written === Buffer.byteLength(line)
  }

  /** All or nothing. */
  replace(values: ReadonlyArray<unknown>): void {
    const staged = `${this.#path}.new`
    this.appended = 0
    this.close()
    try {
      writeFileSync(staged, values.map(toLine).join(""), { mode: 0o600 })
      renameSync(staged, this.#path)
    } catch {
      removeFile(staged)
    }
  }

  /** Whether someone has removed the file, or its folder. */
  get isRemoved(): boolean {
    try {
      this.#fd ??= openSync(this.#path, "a", 0o600)
      return fstatSync(this.#fd).nlink === 0
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === "ENOENT"
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd)
    this.#fd = undefined
  }
}
