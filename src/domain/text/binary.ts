/** The one rule that tells a binary file from a text file. */
import { isUtf8 } from "node:buffer"

/** How much of the start of a file is judged. */
export const BINARY_SAMPLE_BYTES: number = 8192

/** Compressed data has about one control code in eleven bytes. Text has far fewer than this. */
const CONTROL_SHARE = 1 / 32
/** Any text may hold this many NULs, if they are at most a quarter of it. */
const STRAY_NULS = 8

/** Bell, backspace, tab, the line breaks and escape are usual in text, so they do not count. */
const isControl = (byte: number): boolean => byte < 7 || (byte > 13 && byte < 32 && byte !== 27)

const count = (bytes: Uint8Array, test: (byte: number) => boolean): number => {
  let found = 0
  for (let at = 0; at < bytes.length; at++) if (test(bytes[at] as number)) found++
  return found
}

/** The encoding that a UTF-16 byte order mark at the start names. */
export const utf16Bom = (start: Uint8Array): "utf-16le" | "utf-16be" | undefined => {
  // Two more zeros would make it the mark of UTF-32.
  if (start[0] === 0xff && start[1] === 0xfe && !(start[2] === 0 && start[3] === 0)) return "utf-16le"
  return start[0] === 0xfe && start[1] === 0xff ? "utf-16be" : undefined
}

/**
 * The first bytes of PDF, PNG, JPEG, ZIP, gzip, ELF and ar files. These may go on with pages of plain text, such as
 * metadata, but they hold lengths and offsets, so they cannot be changed as text.
 */
const SIGNATURE = /^(255044462d3\d|89504e470d0a|ffd8ff|504b0304|1f8b08|7f454c46|213c617263683e0a)/

/** A full sample may end in the middle of a character, which has at most four bytes. */
const startsAsUtf8 = (sample: Uint8Array): boolean => {
  const cuts = sample.length === BINARY_SAMPLE_BYTES ? [0, 1, 2, 3] : [0]
  return cuts.some((cut) => isUtf8(sample.subarray(0, sample.length - cut)))
}

/**
 * Judges a file by its first `BINARY_SAMPLE_BYTES`. Text with a few stray NULs is text, and so is UTF-16 with a byte
 * order mark. PDFs, images, archives and executables are binary.
 */
export const isBinary = (start: Uint8Array): boolean => {
  if (utf16Bom(start)) return false
  if (SIGNATURE.test(Buffer.from(start.subarray(0, 8)).toString("hex"))) return true
  const sample = start.subarray(0, BINARY_SAMPLE_BYTES)
  const allowed = sample.length * CONTROL_SHARE
  const nuls = sample.includes(0) ? count(sample, (byte) => byte === 0) : 0
  if (!startsAsUtf8(sample)) return nuls > STRAY_NULS || count(sample, isControl) > allowed
  return nuls > Math.max(allowed, Math.min(STRAY_NULS, sample.length / 4))
}
