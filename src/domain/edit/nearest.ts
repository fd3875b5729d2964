/** Shows the lines of a file that look most like text that it does not hold. The result is only ever shown. */
import { distance } from "fastest-levenshtein"
import { lineEnd, lineExcerpt, lineNumbers, lineStart } from "../text/byte-lines.ts"
import type { Work } from "../text/work.ts"

const PROBES = 6
const HITS_PER_PROBE = 24
const LINES_COMPARED = 40
const LINES_SHOWN = 14
const LINE_BYTES = 200
const MIN_SIMILARITY = 0.3

/** A piece of the text to look for, and the index of its line in the text. */
interface Probe {
  readonly text: string
  readonly line: number
}

const longest = (probes: ReadonlyArray<Probe>): Array<Probe> =>
  [...new Map(probes.map((probe) => [probe.text, probe])).values()]
    .filter(({ text }) => text.length >= 3)
    .sort((a, b) => b.text.length - a.text.length)
    .slice(0, PROBES)

const halves = ({ text, line }: Probe): Array<Probe> => [
  { text: text.slice(0, text.length >> 1), line },
  { text: text.slice(text.length >> 1), line },
]

/** Pieces that may have survived the mistake: lines, halves of lines, words, halves of words. */
const probesOf = (lines: ReadonlyArray<string>): Array<Probe> => {
  const whole = lines.map((text, line) => ({ text, line }))
  const words = longest(
    whole.flatMap(({ text, line }) => text.split(/[^\p{L}\p{N}_]+/u).map((word) => ({ text: word, line }))),
  )
  return [...longest(whole), ...longest(whole.flatMap(halves)), ...words, ...longest(words.flatMap(halves))]
}

/** As many lines of the file as the text has, and how alike the two are, from 0 to 1. */
interface Window {
  readonly start: number
  readonly rows: ReadonlyArray<string>
  readonly similarity: number
}

const windowAt = (bytes: Buffer, hit: number, line: number, wanted: ReadonlyArray<string>): Window => {
  let start = lineStart(bytes, hit)
  for (let back = 0; back < line && start > 0; back++) start = lineStart(bytes, start - 1)
  const rows: Array<string> = []
  let score = 0
  for (let at = start; at < bytes.length && rows.length < wanted.length; ) {
    const end = lineEnd(bytes, at)
    const row = lineExcerpt(bytes, at, end, hit < end ? hit : at, LINE_BYTES)
    const actual = row.trim()
    const given = wanted[rows.length] as string
    // In a clipped line, the text around the hit is no difference.
    const extra = end - at > LINE_BYTES ? Math.max(0, actual.length - given.length) : 0
    score += 1 - (distance(actual, given) - extra) / Math.max(actual.length - extra, given.length, 1)
    rows.push(row)
    at = end
  }
  return { start, rows, similarity: score / wanted.length }
}

/** Numbered lines around the first difference, or none if nothing is alike. */
export function* nearestLines(bytes: Buffer, text: string): Work<Array<string>> {
  const wanted = text
    .trim()
    .split("\n", LINES_COMPARED)
    .map((line) => line.trim().slice(0, LINE_BYTES))
  let best: Window = { start: 0, rows: [], similarity: MIN_SIMILARITY }
  for (const probe of probesOf(wanted)) {
    for (let hits = 0, from = 0; hits < HITS_PER_PROBE; hits++) {
      yield
      const hit = bytes.indexOf(probe.text, from)
      if (hit === -1) break
      const window = windowAt(bytes, hit, probe.line, wanted)
      if (window.similarity > best.similarity) best = window
      from = lineEnd(bytes, hit)
    }
  }
  const first = lineNumbers(bytes)(best.start)
  const differs = best.rows.findIndex((row, line) => row.trim() !== wanted[line])
  const from = Math.max(0, Math.min(differs - 3, best.rows.length - LINES_SHOWN))
  return best.rows.map((row, line) => `${first + line}|${row}`).slice(from, from + LINES_SHOWN)
}
