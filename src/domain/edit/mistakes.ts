/** Why text to replace is not in a file, where the reason shows in the edit itself. */
import { lineNumbers } from "../text/byte-lines.ts"
import { lookalikeDifference } from "../text/lookalikes.ts"
import type { Work } from "../text/work.ts"
import { explainLookalike } from "./errors.ts"
import { findExact } from "./match.ts"

/** Shorter text may well be in a file by chance. */
const DISTINCT_CHARS = 12

/** As view, cat -n and grep -n print them. */
const NUMBER = /^ {0,8}\d+[|\t:→]/

function* onlyPlace(bytes: Buffer, text: string): Work<number | undefined> {
  const spans = yield* findExact(bytes, text, 2, false)
  return spans?.length === 1 ? spans[0]?.start : undefined
}

/** A sentence with a space before it, or else empty. */
export function* explainMistake(bytes: Buffer, oldText: string, newText: string): Work<string> {
  const lines = oldText.trimEnd().split("\n", 50)
  // A copy often starts after the first line's number.
  if (lines.slice(lines.length > 1 ? 1 : 0).every((line) => NUMBER.test(line)))
    return " Its lines start with line numbers, which are not in the file: take them out of old_string and new_string."
  if (!oldText.includes("\n") && /\\[nt"]/.test(oldText)) {
    const meant = oldText.replaceAll("\\n", "\n").replaceAll("\\t", "\t").replaceAll('\\"', '"')
    if ((yield* onlyPlace(bytes, meant)) !== undefined)
      return " It is escaped twice: send real line breaks, tabs and quotes, with no backslash, in old_string and new_string."
  }
  const difference = yield* lookalikeDifference(bytes, oldText)
  if (difference) return explainLookalike(difference)
  // Text that the edit keeps proves nothing by being there.
  if (newText.trim().length < DISTINCT_CHARS || oldText.includes(newText.trim())) return ""
  const at = yield* onlyPlace(bytes, newText)
  return at === undefined
    ? ""
    : ` new_string is already at line ${lineNumbers(bytes)(at)}, so this edit may have been made.`
}
