/**
 * Reads unified diffs. The parser of the `diff` package is not used, as it trusts the counts in a hunk's header, which
 * models often get wrong, and cannot pause.
 */
import { timeToYield, type Work } from "../text/work.ts"
import { isNamePair, namesOneFile, readHeader, unsupported } from "./headers.ts"
import {
  BadPatch,
  badLine,
  isRow,
  linesBefore,
  type Range,
  rangeOf,
  type Section,
  signed,
  UNSIGNED,
  withoutGap,
} from "./model.ts"

type Lines = ReadonlyArray<string>

const COMMIT = /^(From|commit) [0-9a-f]{40}/
const FENCE = /^(```|~~~)/
const HEREDOC = /<<-? ?['"]?(\w+)/
const REFUSALS: ReadonlyArray<readonly [RegExp, string]> = [
  [/^(GIT binary patch$|Binary files .* differ$)/, unsupported("a binary file")],
  [/^Submodule \S+ [0-9a-f]+\.\./, unsupported("a submodule")],
  [/^(diff --(cc|combined) |@@@ )/, "it is the combined diff of a merge. Send a diff against one parent."],
  [/^\[Diff truncated/, "it is cut short. Send all of it."],
  [/^\*\*\* (Add|Update|Delete) File:/, "this line belongs between *** Begin Patch and *** End Patch. Use one format."],
]

const isNote = (line: string | undefined): boolean => line?.startsWith("\\ ") === true
const isSignature = (lines: Lines, at: number): boolean =>
  lines[at] === "-- "
    ? /^(?!diff )\w/.test(lines[at + 1] ?? "")
    : lines[at] === "--" && /^\d+\.\d/.test(lines[at + 1] ?? "")
const startsFile = (lines: Lines, at: number): boolean =>
  isNamePair(lines, at) && lines[at + 2]?.startsWith("@@") === true
const continues = (lines: Lines, at: number): boolean =>
  (isRow(lines[at]) || isNote(lines[at])) && !startsFile(lines, at) && !isSignature(lines, at)

/** Where a hunk ends by its counts, if they agree with its lines. */
function* countedEnd(lines: Lines, start: number, { oldCount, newCount }: Range): Work<number | undefined> {
  let at = start
  for (; oldCount > 0 || newCount > 0 || isNote(lines[at]); at++) {
    const line = lines[at]
    if (timeToYield(at)) yield
    if (isNote(line)) continue
    if (!isRow(line) || namesOneFile(lines, at)) return undefined
    if (line[0] !== "+") oldCount--
    if (line[0] !== "-") newCount--
  }
  let next = at
  while (lines[next] === "") next++
  return oldCount === 0 && newCount === 0 && !continues(lines, next) ? at : undefined
}

/** Reads the hunk whose header is at `header` into the section, and gives the index after it. */
function* readHunk(lines: Lines, header: number, section: Section): Work<number | BadPatch> {
  const start = header + 1
  const range = rangeOf(lines[header] as string)
  const counted = range && (yield* countedEnd(lines, start, range))
  let end = counted ?? start
  if (counted === undefined) {
    while (continues(lines, end)) if (timeToYield(end++)) yield
    end = withoutGap(lines, start, end)
  }
  const rows: Array<string> = []
  let [oldBare, newBare] = [false, false]
  for (let at = start; at < end; at++) {
    const row = signed(lines[at] as string)
    if (isNote(row)) {
      oldBare ||= rows.at(-1)?.[0] !== "+"
      newBare ||= rows.at(-1)?.[0] !== "-"
    } else if ((oldBare && row[0] !== "+") || (newBare && row[0] !== "-"))
      return badLine(lines, at, "this line follows one that is marked as the last of the file.")
    else rows.push(row)
    if (timeToYield(at)) yield
  }
  if (rows.length === 0) return badLine(lines, header, `a hunk needs lines, and ${UNSIGNED}`)
  const line = range && linesBefore(range, rows)
  const miscounted = range !== undefined && counted === undefined
  section.hunks.push({ rows, line, oldBare, newBare, atEnd: oldBare || newBare, miscounted })
  return end
}

/** Text around the diff is passed over, unless it may be part of a hunk: that would apply half of a change. */
export function* parseUnified(lines: Lines): Work<Array<Section> | BadPatch> {
  const sections: Array<Section> = []
  let section: Section | undefined
  let opens = false
  let fenced = false
  let heredoc: string | undefined
  let stray: number | undefined
  for (let at = 0; at < lines.length; ) {
    yield
    const line = lines[at] as string
    if (line.startsWith("diff --git ") || isNamePair(lines, at)) {
      const header = readHeader(lines, at)
      if (header instanceof BadPatch) return header
      ;[section, at] = header
      sections.push(Object.assign(section, { opens }))
      opens = false
      stray = undefined
      continue
    }
    const refusal = REFUSALS.find(([pattern]) => pattern.test(line))
    if (refusal) return badLine(lines, at, refusal[1])
    if (line.startsWith("@@")) {
      if (!section) return badLine(lines, at, "this hunk has no file. Put --- a/PATH and +++ b/PATH before it.")
      const next = yield* readHunk(lines, at, section)
      if (next instanceof BadPatch) return next
      at = next
      stray = undefined
      continue
    }
    const fence = FENCE.test(line) && (fenced || !section || at === lines.length - 1)
    if (fence || line === heredoc || COMMIT.test(line) || isSignature(lines, at)) {
      if (fence) fenced = !fenced
      opens ||= COMMIT.test(line)
      section = undefined
    } else if (!section) heredoc ??= HEREDOC.exec(line)?.[1]
    else if (line !== "" && !/^(diff |Index: |={10}|Only in |\*\*\* End Patch)/.test(line)) {
      stray ??= at
      const last = section.hunks.at(-1)
      if (/^[-+]/.test(line) || (last && (last.miscounted || last.line === undefined)))
        return badLine(lines, stray, last ? UNSIGNED : "expected --- and +++ lines, then a hunk that starts with @@.")
    }
    at++
  }
  const idle = sections.find(
    ({ from, to, executable, hunks }) => from === to && executable === undefined && !hunks.length,
  )
  return idle ? new BadPatch({ problem: `it has no hunk for ${idle.to}. Add one, or leave the file out.` }) : sections
}
