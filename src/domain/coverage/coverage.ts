/** What an answer left out, and why. Search, diagnostics, references, rename and undo all report it in this form. */
import { groupBy } from "effect/Array"

export type GapCause =
  | "ignored"
  | "binary"
  | "link"
  | "unreadable"
  | "not UTF-8"
  /** The search of a file was given up. */
  | "unfinished"
  /** A source file for which no language server gave diagnostics. */
  | "not checked"
  /** A file whose earlier problems are not known, so that its new ones cannot be told apart. */
  | "not compared"
  /** A place that holds a symbol's name, but that no language server listed or changed. */
  | "holds the name"
  /** A path that undo has no copy of, or cannot bring back. */
  | "no undo"

export interface GapPlace {
  /** Absolute. A folder's ends in a slash. */
  readonly path: string
  readonly line?: number | undefined
}

export interface Gap {
  readonly cause: GapCause
  /** How many were left out. `places` may hold only the first few. */
  readonly count: number
  /** Counting stopped early, so there may be more. */
  readonly atLeast?: boolean | undefined
  readonly places: ReadonlyArray<GapPlace>
  /** The exact reason, or the next step. It replaces the usual advice for the cause. */
  readonly detail?: string | undefined
}

export interface Coverage {
  readonly gaps: ReadonlyArray<Gap>
  /** Reasons why the answer may be incomplete that concern no known file, such as a server that is still loading. */
  readonly warnings: ReadonlyArray<string>
}

export const complete: Coverage = { gaps: [], warnings: [] }

export const isComplete = ({ gaps, warnings }: Coverage): boolean => gaps.length === 0 && warnings.length === 0

/** The coverage of an answer that leaves out these paths, if there are any. */
export const leftOut = (cause: GapCause, paths: ReadonlyArray<string>, detail?: string): Coverage => {
  if (paths.length === 0) return complete
  const places = paths.map((path) => ({ path }))
  return { gaps: [{ cause, count: paths.length, places, detail }], warnings: [] }
}

export const withWarnings = (warnings: Iterable<string>): Coverage => ({ gaps: [], warnings: [...warnings] })

const mergeGaps = (gaps: ReadonlyArray<Gap>): ReadonlyArray<Gap> => {
  const groups = groupBy(gaps, ({ cause, detail }) => `${cause}\0${detail ?? ""}`)
  return Object.values(groups).map((group) => ({
    ...group[0],
    count: group.reduce((sum, gap) => sum + gap.count, 0),
    ...(group.some((gap) => gap.atLeast) && { atLeast: true }),
    places: group.flatMap((gap) => gap.places),
  }))
}

/** Gaps with the same cause and detail become one, and a repeated warning is kept once. */
export const combine = (parts: ReadonlyArray<Coverage>): Coverage => ({
  gaps: mergeGaps(parts.flatMap((part) => part.gaps)),
  warnings: [...new Set(parts.flatMap((part) => part.warnings))],
})
