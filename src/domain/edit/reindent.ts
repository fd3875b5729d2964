/** Restates new lines in the indentation of a file, learning it from lines that are known in both forms. */
import { lineStart, trimBlanks } from "../text/byte-lines.ts"
import { commonEnd, commonStart } from "./common-ends.ts"
import type { Span } from "./match.ts"

const SAMPLE_BYTES = 4096

/** The text around a span, from which a file's unit of indentation can be learnt. */
export const sampleAround = (bytes: Buffer, { start, end }: Span): string =>
  bytes.toString("utf8", lineStart(bytes, Math.max(0, start - SAMPLE_BYTES)), end + SAMPLE_BYTES)

export const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? ""
const hasText = (line: string): boolean => trimBlanks(line) !== ""
const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b))

/** One level of indentation, as far as these indents tell. */
const unitOf = (indents: ReadonlyArray<string>): string | undefined => {
  if (indents.some((indent) => indent.startsWith("\t"))) return "\t"
  const step = indents.reduce((common, indent) => gcd(common, indent.length), 0)
  if (step === 0) return undefined
  return " ".repeat(step === 1 || step % 4 === 0 ? 4 : step)
}

const widthOf = (indent: string, tab: number): number => indent.replaceAll("\t", " ".repeat(tab)).length

/** The indent of one line as the caller gave it, and as the file has it. */
interface Pair {
  readonly line: number
  readonly given: string
  readonly actual: string
}

/** The unit of the given lines, and the one that it stands for in the file. */
const unitsOf = (pairs: ReadonlyArray<Pair>, newLines: ReadonlyArray<string>, sample: string): [string, string] => {
  const given = unitOf([...pairs.map((pair) => pair.given), ...newLines.filter(hasText).map(indentOf)]) ?? "\t"
  const actual = unitOf(pairs.map((pair) => pair.actual)) ?? unitOf(sample.match(/^[ \t]+(?=[^\s*])/gm) ?? []) ?? given
  if (actual === "\t") return [given, actual]
  // Quoted text often starts at its first word, so a first line that lost its indent says nothing about the unit.
  const [base, ...others] = pairs.filter((pair) => pair.line > 0 || pair.given !== "" || pair.actual === "")
  const other = others.find((pair) => pair.given !== base?.given)
  if (base && other) {
    const step = (given.length * (other.actual.length - base.actual.length)) / (other.given.length - base.given.length)
    if (Number.isInteger(step) && step >= 2) return [given, " ".repeat(step)]
  }
  return [given, given === "\t" ? actual : given]
}

/** The indent that is as many levels from `base.actual` as `indent` is from `base.given`. */
const convertIndent = (indent: string, base: Pair, [givenUnit, actualUnit]: readonly [string, string]): string => {
  const from = widthOf(givenUnit, 4)
  const to = widthOf(actualUnit, 4)
  const shift = widthOf(indent, from) - widthOf(base.given, from)
  const levels = Math.floor(shift / from)
  const width = Math.max(0, widthOf(base.actual, to) + levels * to + (shift - levels * from))
  return actualUnit === "\t" ? "\t".repeat(Math.floor(width / to)) + " ".repeat(width % to) : " ".repeat(width)
}

/**
 * `given` are the lines as the caller quoted them, `actual` the same lines in the file, and `newLines` their replacement
 * in the caller's indentation. `sample` is nearby text, for when `actual` has no indent to learn from.
 */
export const reindent = (
  given: ReadonlyArray<string>,
  actual: ReadonlyArray<string>,
  newLines: ReadonlyArray<string>,
  sample: string,
): Array<string> => {
  const pairs = given.flatMap(
    (text, line): Array<Pair> =>
      hasText(text) ? [{ line, given: indentOf(text), actual: indentOf(actual[line] ?? "") }] : [],
  )
  const units = unitsOf(pairs, newLines, sample)
  const sameAtStart = commonStart(given, newLines)
  const sameAtEnd = commonEnd(given, newLines, sameAtStart)
  const lastReplaced = Math.max(sameAtStart, given.length - sameAtEnd) - 1

  const known = new Map(pairs.toReversed().map((pair) => [pair.given, pair.actual]))
  const upcoming = pairs.toReversed()
  let base = pairs[0] as Pair
  return newLines.map((text, line) => {
    if (line < sameAtStart) return actual[line] as string
    if (line >= newLines.length - sameAtEnd) return actual.at(line - newLines.length) as string
    // One given indent may stand for several in the file: the latest line at or before this one decides.
    while ((upcoming.at(-1)?.line ?? Infinity) <= Math.min(line, lastReplaced)) {
      base = upcoming.pop() as Pair
      known.set(base.given, base.actual)
    }
    if (!hasText(text)) return ""
    const indent = indentOf(text)
    return (known.get(indent) ?? convertIndent(indent, base, units)) + text.slice(indent.length)
  })
}
