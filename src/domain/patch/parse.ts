import { timeToYield, type Work } from "../text/work.ts"
import { parseEnvelope } from "./envelope.ts"
import { BadPatch } from "./errors.ts"
import type { Section } from "./model.ts"
import { parseUnified } from "./unified.ts"

const MAX_PATCH_LINES = 4_000_000
const MAX_SECTIONS = 20_000

const BEGIN = /^\s*\*\*\* Begin Patch\s*$/
const DIFF_HEADER = /^(diff --git |\+\+\+ )/
const NO_FILE =
  "it names no file. Send a unified diff with --- and +++ headers, or files between *** Begin Patch and *** End Patch."

export function* parsePatch(text: string): Work<Array<Section> | BadPatch> {
  const lines: Array<string> = []
  let first = -1
  let crlf = false
  for (let at = text.startsWith("\ufeff") ? 1 : 0; at < text.length; ) {
    const end = text.indexOf("\n", at)
    const line = text.slice(at, end === -1 ? undefined : end)
    at += line.length + 1
    if (first === -1 && (BEGIN.test(line) || DIFF_HEADER.test(line))) {
      first = lines.length
      // A CR on a header came with the transport. On rows alone, it belongs to the file.
      crlf = line.endsWith("\r")
    }
    if (lines.push(line) > MAX_PATCH_LINES)
      return new BadPatch({ problem: `it has over ${MAX_PATCH_LINES} lines. Split it.` })
    if (timeToYield(lines.length)) yield
  }
  for (let index = 0; crlf && index < lines.length; index++) {
    lines[index] = (lines[index] as string).replace(/\r$/, "")
    if (timeToYield(index)) yield
  }
  const sections = yield* BEGIN.test(lines[first] ?? "") ? parseEnvelope(lines, first) : parseUnified(lines)
  if (sections instanceof BadPatch) return sections
  if (sections.length > MAX_SECTIONS) return new BadPatch({ problem: `it has over ${MAX_SECTIONS} files. Split it.` })
  if (sections.length === 0) return new BadPatch({ problem: NO_FILE })
  const names = sections.flatMap(({ from, to, fallback }) => [from, to, fallback])
  return names.some((name) => name === "" || name?.includes("\0"))
    ? new BadPatch({ problem: "a file name is empty or holds a NUL character." })
    : sections
}
