/** Ripgrep is told to read every file as text, since it would stop at any NUL. Which files are binary is judged here. */
import { BINARY_SAMPLE_BYTES, isBinary } from "../../domain/text/binary.ts"
import { readStart } from "../../platform/quick-reads.ts"

/** A binary file of this size is not even read: it could take long, and ripgrep holds a whole line in memory. */
export const LARGE_BYTES: number = 1024 * 1024

/** Source files are text nearly always, so their size is not worth a system call. No result depends on this guess. */
const SOURCE_NAME = /\.(?:[cm]?[jt]sx?|[chs]|[ch]pp|cc|cs|go|java|kt|php|py|rb|rs|swift|css|html|md|ya?ml)$/

export const mayBeLargeBinary = (name: string): boolean => !SOURCE_NAME.test(name)

/** The path has one character a byte. A file that cannot be read is left for ripgrep to report. */
export const isBinaryFile = async (path: string, encoding?: string): Promise<boolean> => {
  const start = await readStart(path, BINARY_SAMPLE_BYTES).catch(() => undefined)
  if (!start) return false
  // UTF-16 without a byte order mark is full of NULs until it is decoded.
  return isBinary(encoding?.startsWith("utf-16") ? Buffer.from(new TextDecoder(encoding).decode(start)) : start)
}
