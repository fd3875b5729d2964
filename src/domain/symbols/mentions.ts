/** Turns the places that hold a name, but that no server has explained, into an answer's coverage. */
import { type Coverage, complete, type GapPlace } from "../coverage/coverage.ts"

/** Lines and columns count from 1. There is no column where a search has only found the line. */
export interface Mention {
  readonly path: string
  readonly line: number
  readonly column?: number | undefined
}

/** With more lines than this, each file is named once, so that no file is left out for lack of room. */
const LISTED_LINES = 60

const ADVICE = "check whether it means this symbol there. grep shows every place"

/** Files of a lower rank are named first. */
export const mentionCoverage = (mentions: ReadonlyArray<Mention>, rankOf: (path: string) => number): Coverage => {
  const linesByFile = new Map<string, Set<number>>()
  for (const { path, line } of mentions) {
    linesByFile.set(path, (linesByFile.get(path) ?? new Set<number>()).add(line))
  }
  if (linesByFile.size === 0) return complete

  const files = [...linesByFile].map(([path, lines]) => ({ path, lines: [...lines], rank: rankOf(path) }))
  files.sort((a, b) => a.rank - b.rank || (a.path < b.path ? -1 : 1))
  const listsLines = files.reduce((sum, { lines }) => sum + lines.length, 0) <= LISTED_LINES
  const places = files.flatMap(({ path, lines }): ReadonlyArray<GapPlace> => {
    if (!listsLines && lines.length > 1) return [{ path }]
    return lines.sort((a, b) => a - b).map((line) => ({ path, line }))
  })
  return { gaps: [{ cause: "holds the name", count: files.length, places, detail: ADVICE }], warnings: [] }
}
