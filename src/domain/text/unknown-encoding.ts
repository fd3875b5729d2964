/** What can be done to a file that is not UTF-8, without knowing what it is. */
import { isAscii, isUtf8 } from "node:buffer"
import type { Revision } from "../edit/splice.ts"

/** ISO-2022-JP is all ASCII bytes, but after this escape each pair of them is one character. */
const hasShiftedText = (bytes: Buffer): boolean => bytes.includes("\x1b$B") || bytes.includes("\x1b$@")

export const isPlainUtf8 = (bytes: Buffer): boolean => isUtf8(bytes) && !(isAscii(bytes) && hasShiftedText(bytes))

const isHigh = (byte: number | undefined): boolean => byte !== undefined && byte >= 0x80
const isDigit = (byte: number | undefined): boolean => byte !== undefined && byte >= 0x30 && byte <= 0x39

/** Whether some encoding has a character that starts before this offset and ends after it. */
const maySplitCharacter = (bytes: Buffer, at: number): boolean => {
  const next = bytes[at]
  if (next === undefined) return false
  // The second byte of a character may be a letter, as in Shift_JIS, or a digit, as in GB18030.
  if (isHigh(bytes[at - 1])) return next >= 0x40 || isDigit(next)
  // A GB18030 character of four bytes has a digit in the middle.
  return isHigh(bytes[at - 2]) && isDigit(bytes[at - 1]) && isHigh(next)
}

/** True if the revision is right in every encoding: it adds only ASCII, and cuts no character in two. */
export const isSafeInAnyEncoding = (old: Buffer, { bytes, changed }: Revision): boolean =>
  !hasShiftedText(old) &&
  changed.every(
    ({ oldStart, oldEnd, newStart, newEnd }) =>
      isAscii(bytes.subarray(newStart, newEnd)) && !maySplitCharacter(old, oldStart) && !maySplitCharacter(old, oldEnd),
  )
