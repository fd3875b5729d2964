/** Reads the `*** Begin Patch` format. */
import { timeToYield, type Work } from "../text/work.ts"
import { BadPatch, badLine, SIGN_NEEDED } from "./errors.ts"
import { changesNothing, isRow, type Lines, linesBefore, rangeOf, type Section, withoutGap, withSign } from "./model.ts"

const MARKER = /^\*\*\* (?:(Add File|Delete File|Update File|Move to):(.*)|(Begin Patch|End Patch|End of File))$/s

const EXPECTED_FILE = "expected *** Add File:, *** Update File: or *** Delete File: and a path."

/** Reads the hunk at `start` into the section, and gives the index after it. */
function* readHunk(lines: Lines, start: number, stop: number, section: Section): Work<number | BadPatch> {
  const anchors: Array<string> = []
  let range: ReturnType<typeof rangeOf>
  let at = start
  for (; lines[at]?.startsWith("@@"); at++) {
    const header = lines[at] as string
    range = rangeOf(header)
    const anchor = header.slice(2).trim()
    if (!range && anchor !== "" && anchor !== "@@") anchors.push(anchor)
    if (timeToYield(at)) yield
  }
  const first = at
  const rows: Array<string> = []
  for (; at < stop && isRow(lines[at]); at++) {
    rows.push(withSign(lines[at] as string))
    if (timeToYield(at)) yield
  }
  rows.length = withoutGap(lines, first, at) - first
  if (rows.length === 0 && first === start) return at
  if (rows.length === 0) return badLine(lines, Math.min(at, stop), `a hunk needs lines, and ${SIGN_NEEDED}`)
  const atEnd = lines[at]?.trim() === "*** End of File"
  section.hunks.push({ rows, anchors, atEnd, line: range && linesBefore(range, rows) })
  return atEnd ? at + 1 : at
}

/** Text before the first marker and after the last, such as a fence or a heredoc, is passed over. */
export function* parseEnvelope(lines: Lines, begin: number): Work<Array<Section> | BadPatch> {
  const stop = lines.findLastIndex((line) => line.trim() === "*** End Patch")
  if (stop < begin)
    return new BadPatch({ problem: "it has no *** End Patch line, so it may be cut short. Send all of it." })
  const beyond = lines.findIndex((line, index) => index > stop && /^(\*\*\* |@@|diff --git )/.test(line))
  if (beyond !== -1) return badLine(lines, beyond, "it goes on after *** End Patch. Put that line last.")

  const sections: Array<Section> = []
  let section: Section | undefined
  let header = begin
  for (let at = begin + 1; at <= stop; ) {
    yield
    const line = lines[at] as string
    // Inside a hunk an indented marker is context, and `readHunk` has taken it.
    const [, verb, rest = "", mark] = MARKER.exec(line.trim()) ?? []
    const name = rest.trim()
    if (verb === "Move to") {
      if (!section?.from || section.from !== section.to)
        return badLine(lines, at, "*** Move to must follow *** Update File.")
      section.to = name
    } else if (verb || mark) {
      if (section && changesNothing(section))
        return badLine(lines, header, "this file has no hunk. Add one, or leave the file out.")
      header = at
      const from = verb === "Add File" ? undefined : name
      const to = verb === "Delete File" ? undefined : name
      section = verb ? { from, to, hunks: [] } : undefined
      if (section) sections.push(section)
    } else if (section?.to !== undefined && (line.startsWith("@@") || isRow(line))) {
      const next = yield* readHunk(lines, at, stop, section)
      if (next instanceof BadPatch) return next
      at = next
      continue
    } else if (line.trim() !== "") return badLine(lines, at, section?.to === undefined ? EXPECTED_FILE : SIGN_NEEDED)
    at++
  }
  return sections
}
