/** Pages of results. A page fits its budget, so that its JSON is never cut. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Budget } from "../../../domain/budget/budget.ts"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { nextTurn } from "../../../services/call.ts"
import { formatResult, LIMITS } from "../../services/memory.ts"
import type { MemoryError } from "../../services/memory-errors.ts"
import type { MemberCall } from "./access.ts"

/** Rows to ask for: one more than a page holds tells whether there is a next. */
export const PAGE_ROWS = LIMITS.pageItems + 1

/** Rows looked at in one turn of the event loop. */
export const SCAN_ROWS = 5000

/** Gathers a page's rows a chunk at a time, since any number of hidden rows may lie between them. */
export const scan = <Row, Position>(
  call: MemberCall,
  start: Position,
  readChunk: (sql: Sql, from: Position) => { readonly rows: ReadonlyArray<Row>; readonly next: Position | undefined },
): Effect.Effect<ReadonlyArray<Row>, MemoryError> =>
  Effect.gen(function* () {
    const found: Array<Row> = []
    let from = start
    while (true) {
      const { rows, next } = yield* call.read((sql) => Either.right(readChunk(sql, from)))
      found.push(...rows)
      if (next === undefined || found.length >= PAGE_ROWS) return found
      from = next
      yield* nextTurn
    }
  })

/** The page of the largest size, up to `most`, that fits. It has at least `least`, so that paging always moves on. */
export const largestPage = <Page>(
  budget: Budget | undefined,
  most: number,
  page: (size: number) => Page,
  least = 1,
): Page => page(budget?.mostThatFit(most, (size) => formatResult(page(size)), least) ?? most)

/** A page of the first of `rows`. `cursor` says where to go on after those shown. */
export const pageOf = <Row, Page extends object>(
  rows: ReadonlyArray<Row>,
  budget: Budget | undefined,
  page: (shown: ReadonlyArray<Row>) => Page,
  cursor: (last: Row, shown: ReadonlyArray<Row>) => string,
): Page & { readonly nextCursor?: string } =>
  largestPage(budget, Math.min(rows.length, LIMITS.pageItems), (size) => {
    const shown = rows.slice(0, size)
    const last = shown.at(-1)
    return last === undefined || size === rows.length
      ? page(shown)
      : { ...page(shown), nextCursor: cursor(last, shown) }
  })
