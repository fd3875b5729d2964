/** Restates new lines in the indentation of a file, learning it from lines that are known in both forms. */
import { lineStart } from "../text/byte-lines.ts"
import { type Span, trimBlanks } from "./match.ts"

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

interface Pair {
  readonly line: number
  readonly given: string
  readonly actual: string
}

/** The unit of the given lines, and the one that it stands for in the file. */
const unitsOf = (
  pairs: ReadonlyArray<Pair>,
  fresh: ReadonlyArray<string>,
  sample: string,
): readonly [string, string] => {
  const given = unitOf([...pairs.map((pair) => pair.given), ...fresh.filter(hasText).map(indentOf)]) ?? "\t"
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

/**
 * `given` are the lines as the caller quoted them, `actual` the same lines in the file, and `fresh` their replacement
 * in the caller's indentation. `sample` is nearby text, for when `actual` has no indent to learn from.
 */
export const reindent = (
  given: ReadonlyArray<string>,
  actual: ReadonlyArray<string>,
  fresh: ReadonlyArray<string>,
  sample: string,
): Array<string> => {
  const pairs = given.flatMap(
    (text, line): Array<Pair> =>
      hasText(text) ? [{ line, given: indentOf(text), actual: indentOf(actual[line] ?? "") }] : [],
  )
  const [givenUnit, actualUnit] = unitsOf(pairs, fresh, sample)
  const from = givenUnit === "\t" ? 4 : givenUnit.length
  const to = actualUnit === "\t" ? 4 : actualUnit.length

  let lead = 0
  while (lead < given.length && given[lead] === fresh[lead]) lead++
  let trail = 0
  while (trail < Math.min(given.length, fresh.length) - lead && given.at(-1 - trail) === fresh.at(-1 - trail)) trail++

  const known = new Map<string, Pair>()
  for (const pair of pairs.toReversed()) known.set(pair.given, pair)
  let base = pairs[0] as Pair
  let passed = 0

  const translate = (indent: string): string => {
    const match = known.get(indent)
    if (match) return match.actual
    const shift = widthOf(indent, from) - widthOf(base.given, from)
    const levels = Math.floor(shift / from)
    const width = Math.max(0, widthOf(base.actual, to) + levels * to + (shift - levels * from))
    return actualUnit === "\t" ? "\t".repeat(Math.floor(width / to)) + " ".repeat(width % to) : " ".repeat(width)
  }

  return fresh.map((text, line) => {
    if (line < lead) return actual[line] as string
    if (line >= fresh.length - trail) return actual.at(line - fresh.length) as string
    // One given indent may stand for several in the file: the latest line at or before this one decides.
    for (
      let pair = pairs[passed];
      pair && pair.line <= Math.min(line, Math.max(lead, given.length - trail) - 1);
      pair = pairs[++passed]
    ) {
      known.set(pair.given, pair)
      base = pair
    }
    const indent = indentOf(text)
    return hasText(text) ? translate(indent) + text.slice(indent.length) : ""
  })
}
