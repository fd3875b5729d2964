/** Why text to replace is not in a file, where the reason shows in the edit itself. */
import { lineNumbers } from "../text/byte-lines.ts"
import { lookalikeDifference } from "../text/lookalikes.ts"
import type { Work } from "../text/work.ts"
import { findExact } from "./match.ts"

export type Mistake =
  | { readonly _tag: "LineNumbers" | "EscapedTwice" }
  | { readonly _tag: "AlreadyMade"; readonly line: number }
  | { readonly _tag: "Lookalike"; readonly difference: string }

/** Shorter text may well be in a file by chance. */
const DISTINCT_CHARS = 12

/** As view, cat -n and grep -n print them. */
const NUMBER = /^ {0,8}\d+[|\t:→]/

function* onlyPlace(bytes: Buffer, text: string): Work<number | undefined> {
  const spans = yield* findExact(bytes, text, 2, false)
  return spans?.length === 1 ? spans[0]?.start : undefined
}

export function* findMistake(bytes: Buffer, oldText: string, newText: string): Work<Mistake | undefined> {
  const lines = oldText.trimEnd().split("\n", 50)
  // A copy often starts after the first line's number.
  if (lines.slice(lines.length > 1 ? 1 : 0).every((line) => NUMBER.test(line))) return { _tag: "LineNumbers" }
  if (!oldText.includes("\n") && /\\[nt"]/.test(oldText)) {
    const meant = oldText.replaceAll("\\n", "\n").replaceAll("\\t", "\t").replaceAll('\\"', '"')
    if ((yield* onlyPlace(bytes, meant)) !== undefined) return { _tag: "EscapedTwice" }
  }
  const difference = yield* lookalikeDifference(bytes, oldText)
  if (difference) return { _tag: "Lookalike", difference }
  // Text that the edit keeps proves nothing by being there.
  if (newText.trim().length < DISTINCT_CHARS || oldText.includes(newText.trim())) return undefined
  const at = yield* onlyPlace(bytes, newText)
  return at === undefined ? undefined : { _tag: "AlreadyMade", line: lineNumbers(bytes)(at) }
}
