/**
 * The rows of one ripgrep command. Its sorted walk has a single thread, so a parallel run goes first: few rows are
 * sorted here, and many mean that a sorted run will fill the page early.
 */
import * as Effect from "effect/Effect"
import type { Coverage } from "../../domain/coverage/coverage.ts"
import { byPath } from "../../domain/search/bytes.ts"
import type { Paging, SearchFailed } from "../../services/search.ts"
import { lineReader, pathReader, type Row } from "./output.ts"
import { type Job, outputFlags, selector } from "./plan.ts"
import { type PatternRefused, ripgrep } from "./ripgrep.ts"

/** Rows held from the parallel run before it is given up. */
const MAX_UNSORTED = 1000

export type RunError = SearchFailed | PatternRefused

export interface Command {
  readonly job: Job
  readonly paging: Paging
  readonly flags: ReadonlyArray<string>
  readonly targets: ReadonlyArray<string>
}

/** False means that no more rows are wanted. */
export type Take = (row: Row) => boolean | Promise<boolean>

export interface AllRows {
  readonly rows: ReadonlyArray<Row>
  readonly coverage: Coverage
}

export const takeEach = async (rows: ReadonlyArray<Row>, take: Take): Promise<boolean> => {
  for (const row of rows) {
    const wantsMore = take(row)
    if (wantsMore !== true && !(await wantsMore)) return false
  }
  return true
}

/** Hands over the rows of the selected files, as they come. */
export const eachRow = ({ job, paging, flags, targets }: Command, take: Take): Effect.Effect<Coverage, RunError> =>
  Effect.suspend(() => {
    const { match } = job
    const isSelected = selector(job)
    const rows: Array<Row> = []
    const collect = (row: Row): void => {
      if (isSelected(row.path)) rows.push(row)
    }
    const reader = match && !match.filesOnly ? lineReader(collect) : pathReader(collect)
    const read = (chunk: string): Promise<boolean> => {
      reader(chunk)
      return takeEach(rows.splice(0), take)
    }
    const args = [...flags, ...outputFlags(match, paging.offset + paging.limit + 1)]
    return ripgrep({ args, targets, regex: match?.regex, read })
  })

/** All rows in order, from a parallel run. Undefined if they are too many to hold. */
export const fewRows = Effect.fnUntraced(function* (command: Command): Effect.fn.Return<AllRows | undefined, RunError> {
  if (command.paging.offset >= MAX_UNSORTED) return undefined
  // With no page to fill, a sorted run could not stop early.
  const most = Number.isFinite(command.paging.limit) ? MAX_UNSORTED : Number.POSITIVE_INFINITY
  const rows: Array<Row> = []
  const coverage = yield* eachRow(command, (row) => rows.push(row) < most)
  return rows.length < most ? { rows: rows.sort((a, b) => byPath(a.path, b.path)), coverage } : undefined
})

/** Hands over the rows in order: those that `fewRows` gave, or else those of a sorted run. */
export const inOrder = (command: Command, few: AllRows | undefined, take: Take): Effect.Effect<Coverage, RunError> =>
  few
    ? Effect.promise(() => takeEach(few.rows, take)).pipe(Effect.as(few.coverage))
    : eachRow({ ...command, flags: [...command.flags, "--sort=path"] }, take)
