/** Small reads for code that makes very many: inline on a local disk, and else through the thread pool. */
import * as fs from "node:fs"
import * as pooled from "node:fs/promises"
import { toText } from "../domain/search/bytes.ts"
import { inlineOrPromise } from "./inline-io.ts"

export type { Dirent, Stats } from "node:fs"

/** A path with one character a byte, as Node takes it. */
const native = (bytes: string): string | Buffer => (toText(bytes) === bytes ? bytes : Buffer.from(bytes, "latin1"))

/** Follows links. The path has one character a byte. Undefined if nothing is there, or it cannot be reached. */
export const statBytes = (path: string): Promise<fs.Stats | undefined> =>
  inlineOrPromise(
    path,
    () => fs.statSync(native(path), { throwIfNoEntry: false }),
    () => pooled.stat(native(path)),
  ).catch(() => undefined)

/** The path and the names have one character a byte. */
export const readFolder = (path: string): Promise<Array<fs.Dirent>> => {
  const options = { withFileTypes: true, encoding: "latin1" } as const
  return inlineOrPromise(
    path,
    () => fs.readdirSync(native(path), options),
    () => pooled.readdir(native(path), options),
  )
}

/** Without it, opening a FIFO would wait for a writer. */
const READ_NOW = fs.constants.O_RDONLY | fs.constants.O_NONBLOCK

/** At most the first `size` bytes. The path has one character a byte. */
export const readStart = (path: string, size: number): Promise<Buffer> => {
  const buffer = Buffer.allocUnsafe(size)
  const readInline = (): Buffer => {
    const descriptor = fs.openSync(native(path), READ_NOW)
    try {
      return buffer.subarray(0, fs.readSync(descriptor, buffer))
    } finally {
      fs.closeSync(descriptor)
    }
  }
  const readPooled = async (): Promise<Buffer> => {
    const file = await pooled.open(native(path), READ_NOW)
    try {
      return buffer.subarray(0, (await file.read(buffer, 0, size)).bytesRead)
    } finally {
      await file.close()
    }
  }
  return inlineOrPromise(path, readInline, readPooled)
}

/** Follows links. Rejects with the system's error. */
export const statOrFail = (path: string): Promise<fs.Stats> =>
  inlineOrPromise(
    path,
    () => fs.statSync(path),
    () => pooled.stat(path),
  )

/** The real path of something that may be read. Rejects with the system's error. */
export const readablePath = async (path: string): Promise<string> => {
  const [real] = await inlineOrPromise(
    path,
    () => [fs.realpathSync.native(path), fs.accessSync(path, fs.constants.R_OK)] as const,
    () => Promise.all([pooled.realpath(path), pooled.access(path, fs.constants.R_OK)]),
  )
  return real
}

/** A file of any size, so never inline. */
export const readWhole = (path: string): Promise<Buffer> => pooled.readFile(path, { flag: READ_NOW })

/** The text of a small regular file. Empty for anything else, and for a file that cannot be read. */
export const readSmallText = (path: string): Promise<string> =>
  inlineOrPromise(
    path,
    () => (fs.statSync(path, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(path, "utf8") : ""),
    async () => ((await pooled.stat(path)).isFile() ? pooled.readFile(path, "utf8") : ""),
  ).catch(() => "")
