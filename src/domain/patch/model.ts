/** What a patch says, whichever format it came in. */

export type Lines = ReadonlyArray<string>

export interface Hunk {
  /** Each starts with a space, `-` or `+`, and has no LF. It may end in CR. */
  readonly rows: ReadonlyArray<string>
  /** How many lines of the old file come before it, if the patch says. */
  readonly line?: number | undefined
  /** Lines that come before it in the file, outermost first. */
  readonly anchors?: ReadonlyArray<string>
  /** Whether it must be at the end of the file. */
  readonly atEnd?: boolean
  /** Whether the last old line, or the last new one, is marked as having no newline. */
  readonly oldLacksNewline?: boolean
  readonly newLacksNewline?: boolean
  /** Whether its header gives other counts than its rows have. */
  readonly miscounted?: boolean
}

/** What happens to one file. It is new if there is no `from`, and deleted if there is no `to`. */
export interface Section {
  from?: string | undefined
  to?: string | undefined
  /** The file to change if there is none at `from`: a plain diff names two, and means one. */
  fallback?: string
  copy?: boolean
  executable?: boolean
  /** A deletion that has no hunks because the file is empty. */
  empty?: boolean
  /** It starts another commit, so it sees all that came before. */
  startsCommit?: boolean
  readonly hunks: Array<Hunk>
}

export const changesNothing = ({ from, to, executable, hunks }: Section): boolean =>
  from === to && executable === undefined && hunks.length === 0

/** An empty line counts: it is blank context that lost its space. */
export const isRow = (line: string | undefined): line is string =>
  line !== undefined && (line === "" || line === "\r" || " -+".includes(line[0] as string))

export const withSign = (row: string): string => (row === "" || row === "\r" ? ` ${row}` : row)

/** Where the rows from `start` to `end` stop, without the empty lines that only separate them from what follows. */
export const withoutGap = (lines: ReadonlyArray<string>, start: number, end: number): number => {
  while (end > start && lines[end - 1] === "") end--
  return end
}

/** The numbers in the header of a hunk. */
interface Range {
  readonly start: number
  readonly oldCount: number
  readonly newCount: number
}

export const rangeOf = (header: string): Range | undefined => {
  const found = /^@@ *-(\d{1,15})(?:,(\d{1,15}))? +\+\d+(?:,(\d{1,15}))? *(?:@@|$)/.exec(header)
  if (!found) return undefined
  return { start: Number(found[1]), oldCount: Number(found[2] ?? 1), newCount: Number(found[3] ?? 1) }
}

/** A range with no old lines names the line before it. */
export const linesBefore = ({ start }: Range, rows: ReadonlyArray<string>): number =>
  rows.every((row) => row[0] === "+") ? start : Math.max(0, start - 1)
