/**
 * Reads unified diffs. The parser of the `diff` package is not used, as it trusts the counts in a hunk's header, which
 * models often get wrong, and cannot pause.
 */
import { timeToYield, type Work } from "../text/work.ts"
import { BadPatch, badLine, SIGN_NEEDED } from "./errors.ts"
import { isNamePair, namesOneFile, readHeader, unsupported } from "./headers.ts"
import { changesNothing, isRow, type Lines, linesBefore, rangeOf, type Section, withoutGap, withSign } from "./model.ts"

const COMMIT = /^(From|commit) [0-9a-f]{40}/
const FENCE = /^(```|~~~)/
const HEREDOC = /<<-? ?['"]?(\w+)/
const BETWEEN_FILES = /^(diff |Index: |={10}|Only in |\*\*\* End Patch)/
const REFUSED_LINES: ReadonlyArray<readonly [RegExp, string]> = [
  [/^(GIT binary patch$|Binary files .* differ$)/, unsupported("a binary file")],
  [/^Submodule \S+ [0-9a-f]+\.\./, unsupported("a submodule")],
  [/^(diff --(cc|combined) |@@@ )/, "it is the combined diff of a merge. Send a diff against one parent."],
  [/^\[Diff truncated/, "it is cut short. Send all of it."],
  [/^\*\*\* (Add|Update|Delete) File:/, "this line belongs between *** Begin Patch and *** End Patch. Use one format."],
]

/** `\ No newline at end of file`, in any language. */
const isNewlineNote = (line: string | undefined): boolean => line?.startsWith("\\ ") === true
/** The line that ends a mail from `git format-patch`. */
const isMailSignature = (lines: Lines, at: number): boolean =>
  lines[at] === "-- "
    ? /^(?!diff )\w/.test(lines[at + 1] ?? "")
    : lines[at] === "--" && /^\d+\.\d/.test(lines[at + 1] ?? "")
const startsFile = (lines: Lines, at: number): boolean =>
  isNamePair(lines, at) && lines[at + 2]?.startsWith("@@") === true
const continuesHunk = (lines: Lines, at: number): boolean =>
  (isRow(lines[at]) || isNewlineNote(lines[at])) && !startsFile(lines, at) && !isMailSignature(lines, at)

/** Where a hunk ends by its counts, if they agree with its lines. */
function* countedEnd(lines: Lines, start: number, oldCount: number, newCount: number): Work<number | undefined> {
  let at = start
  for (; oldCount > 0 || newCount > 0 || isNewlineNote(lines[at]); at++) {
    const line = lines[at]
    if (timeToYield(at)) yield
    if (isNewlineNote(line)) continue
    if (!isRow(line) || namesOneFile(lines, at)) return undefined
    if (line[0] !== "+") oldCount--
    if (line[0] !== "-") newCount--
  }
  let next = at
  while (lines[next] === "") next++
  return oldCount === 0 && newCount === 0 && !continuesHunk(lines, next) ? at : undefined
}

/** Reads the hunk whose header is at `header` into the section, and gives the index after it. */
function* readHunk(lines: Lines, header: number, section: Section): Work<number | BadPatch> {
  const start = header + 1
  const range = rangeOf(lines[header] as string)
  const counted = range && (yield* countedEnd(lines, start, range.oldCount, range.newCount))
  let end = counted ?? start
  if (counted === undefined) {
    while (continuesHunk(lines, end)) if (timeToYield(end++)) yield
    end = withoutGap(lines, start, end)
  }
  const rows: Array<string> = []
  let [oldLacksNewline, newLacksNewline] = [false, false]
  for (let at = start; at < end; at++) {
    const row = withSign(lines[at] as string)
    if (isNewlineNote(row)) {
      oldLacksNewline ||= rows.at(-1)?.[0] !== "+"
      newLacksNewline ||= rows.at(-1)?.[0] !== "-"
    } else if ((oldLacksNewline && row[0] !== "+") || (newLacksNewline && row[0] !== "-"))
      return badLine(lines, at, "this line follows one that is marked as the last of the file.")
    else rows.push(row)
    if (timeToYield(at)) yield
  }
  if (rows.length === 0) return badLine(lines, header, `a hunk needs lines, and ${SIGN_NEEDED}`)
  const line = range && linesBefore(range, rows)
  const miscounted = range !== undefined && counted === undefined
  const atEnd = oldLacksNewline || newLacksNewline
  section.hunks.push({ rows, line, oldLacksNewline, newLacksNewline, atEnd, miscounted })
  return end
}

/** Text around the diff is passed over, unless it may be part of a hunk: that would apply half of a change. */
export function* parseUnified(lines: Lines): Work<Array<Section> | BadPatch> {
  const sections: Array<Section> = []
  let section: Section | undefined
  let startsCommit = false
  let isInFence = false
  let heredoc: string | undefined
  let firstUnexpected: number | undefined
  for (let at = 0; at < lines.length; ) {
    yield
    const line = lines[at] as string
    if (line.startsWith("diff --git ") || isNamePair(lines, at)) {
      const header = readHeader(lines, at)
      if (header instanceof BadPatch) return header
      section = { ...header.section, startsCommit }
      sections.push(section)
      at = header.next
      startsCommit = false
      firstUnexpected = undefined
      continue
    }
    const refusal = REFUSED_LINES.find(([pattern]) => pattern.test(line))
    if (refusal) return badLine(lines, at, refusal[1])
    if (line.startsWith("@@")) {
      if (!section) return badLine(lines, at, "this hunk has no file. Put --- a/PATH and +++ b/PATH before it.")
      const next = yield* readHunk(lines, at, section)
      if (next instanceof BadPatch) return next
      at = next
      firstUnexpected = undefined
      continue
    }
    const fence = FENCE.test(line) && (isInFence || !section || at === lines.length - 1)
    if (fence || line === heredoc || COMMIT.test(line) || isMailSignature(lines, at)) {
      if (fence) isInFence = !isInFence
      startsCommit ||= COMMIT.test(line)
      section = undefined
    } else if (!section) heredoc ??= HEREDOC.exec(line)?.[1]
    else if (line !== "" && !BETWEEN_FILES.test(line)) {
      firstUnexpected ??= at
      const last = section.hunks.at(-1)
      const hasUnsureEnd = last && (last.miscounted || last.line === undefined)
      const problem = last ? SIGN_NEEDED : "expected --- and +++ lines, then a hunk that starts with @@."
      if (/^[-+]/.test(line) || hasUnsureEnd) return badLine(lines, firstUnexpected, problem)
    }
    at++
  }
  const unchanged = sections.find(changesNothing)
  if (unchanged) return new BadPatch({ problem: `it has no hunk for ${unchanged.to}. Add one, or leave the file out.` })
  return sections
}
