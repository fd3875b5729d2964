/** Characters that look like others, or like nothing. They are only ever named in a message, never matched. */
import { isAscii } from "node:buffer"
import { findExact, findIgnoringSpace } from "../edit/match.ts"
import { lineEnd, lineNumbers } from "./byte-lines.ts"
import { transcodeAll } from "./file-encoding.ts"
import { timeToYield, type Work } from "./work.ts"

/** What a reader would type for each group, and what the group is called. */
const GROUPS: ReadonlyArray<readonly [pattern: RegExp, plain: string, name: string]> = [
  [/[\u00a0\u2007\u202f]/g, " ", "no-break space"],
  [/[\u1680\u2000-\u2006\u2008-\u200a\u205f\u3000]/g, " ", "special space"],
  [/[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g, "", "invisible mark"],
  [/[\u2018-\u201b\u2032\u02bc\u00b4]/g, "'", "typographic apostrophe"],
  [/[\u201c-\u201f\u2033\u00ab\u00bb]/g, '"', "typographic quote"],
  [/[\u2010-\u2015\u2212]/g, "-", "typographic dash"],
  [/\u2026/g, "...", "ellipsis"],
]
const COMBINING = /\p{M}/gu
const MAX_NAMED = 4
const MAX_LINE_BYTES = 2 ** 20

/** The text as a reader would type it. A dash may be typed as one hyphen or as two. */
export const asTyped = (text: string): string =>
  GROUPS.reduce((typed, [pattern, plain]) => typed.replace(pattern, plain), text.normalize("NFC")).replace(/--+/g, "-")

export const codePoint = (character: string): string =>
  `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`

const lookalikesIn = (text: string): Array<string> =>
  [...GROUPS, [COMBINING, "", "combining mark"] as const].flatMap(([pattern, , name]) =>
    [...new Set(text.match(pattern))].map((character) => `${codePoint(character)} (${name})`),
  )

/** Names what tells apart two texts that look the same, such as `NAME has U+00A0 (no-break space)`. */
export const describeLookalikes = (
  actual: string,
  given: string,
  names: readonly [string, string],
): string | undefined => {
  const inActual = lookalikesIn(actual)
  const inGiven = lookalikesIn(given)
  const onlyActual = inActual.filter((one) => !inGiven.includes(one))
  const onlyGiven = inGiven.filter((one) => !inActual.includes(one))
  const has = (name: string, found: ReadonlyArray<string>): Array<string> =>
    found.length > 0 ? [`${name} has ${found.slice(0, MAX_NAMED).join(", ")}`] : []
  const facts = [...has(names[0], onlyActual), ...has(names[1], onlyGiven)]
  // Both may have the same characters, in other places.
  return (facts.length > 0 ? facts : has(names[0], inActual)).join(", and ") || undefined
}

/** The number of the line where the text starts, if look-alikes and indentation do not count. */
function* findAsTyped(bytes: Buffer, text: string): Work<number | undefined> {
  const typedText = asTyped(text)
  if (typedText.trim() === "") return undefined
  const decoder = new TextDecoder()
  const typed = yield* transcodeAll(bytes, (piece) => Buffer.from(asTyped(decoder.decode(piece, { stream: true }))))
  let found = yield* findExact(typed, typedText, 1, false)
  if (found?.length === 0) found = yield* findIgnoringSpace(typed, typedText.replace(/\n$/, "").split("\n"), 1)
  const first = found?.[0]
  return first && lineNumbers(typed)(first.start)
}

/** For text that is not in the file: says which look-alikes keep it from matching, if that is the only reason. */
export function* lookalikeDifference(bytes: Buffer, text: string): Work<string | undefined> {
  if (isAscii(bytes) && isAscii(Buffer.from(text))) return undefined
  const wanted = text.replaceAll("\r\n", "\n")
  const first = yield* findAsTyped(bytes, wanted)
  if (first === undefined) return undefined
  let start = 0
  for (let line = 1; line < first; line++) {
    start = lineEnd(bytes, start)
    if (timeToYield(line)) yield
  }
  for (const [index, given] of wanted.split("\n").entries()) {
    const end = lineEnd(bytes, start)
    const actual = bytes.toString("utf8", start, Math.min(end, start + MAX_LINE_BYTES))
    // The byte order mark is no part of the first line.
    const line = start === 0 ? actual.replace(/^\ufeff/, "") : actual
    const difference =
      !actual.includes(given) && describeLookalikes(line, given, [`line ${first + index}`, "your text"])
    if (difference) return difference
    start = end
    yield
  }
  return undefined
}
