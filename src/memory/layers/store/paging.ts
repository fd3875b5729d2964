/** Fitting a result to the room it has, so that its JSON is never cut. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { nextTurn } from "../../../services/call.ts"
import { formatResult, LIMITS } from "../../services/memory.ts"
import type { MemoryError } from "../../services/memory-errors.ts"
import type { Visit } from "./access.ts"
import { bad, type Checked } from "./arguments.ts"

/** Rows to ask for: one more than a page holds tells whether there is a next. */
export const PAGE_ROWS = LIMITS.pageItems + 1

/** Rows looked at in one turn of the event loop. */
export const SCAN_ROWS = 5000

/** Gathers a page's rows a stretch at a time, since any number of hidden rows may lie between them. */
export const scan = <Row, Position>(
  visit: Visit,
  start: Position,
  stretch: (sql: Sql, from: Position) => { readonly rows: ReadonlyArray<Row>; readonly next: Position | undefined },
): Effect.Effect<ReadonlyArray<Row>, MemoryError> =>
  Effect.gen(function* () {
    const found: Array<Row> = []
    for (let from = start; ; yield* nextTurn) {
      const { rows, next } = yield* visit.read((sql) => Either.right(stretch(sql, from)))
      found.push(...rows)
      if (next === undefined || found.length >= PAGE_ROWS) return found
      from = next
    }
  })

export const badCursor: Checked<never> = bad("cursor", "is not a nextCursor of this call. Pass that, or leave it out")

/** A cursor that is `size` whole numbers joined by dots. */
export const numbers = (cursor: string | undefined, size: number): Checked<ReadonlyArray<number>> => {
  if (cursor === undefined) return Either.right([])
  const parts = cursor.split(".", size + 1)
  return parts.length === size && parts.every((part) => /^\d{1,15}$/.test(part))
    ? Either.right(parts.map(Number))
    : badCursor
}

/** The page with the most units, up to `most`, that fits. It has at least `least`, so that paging always advances. */
export const fit = <Page>(room: number | undefined, most: number, page: (size: number) => Page, least = 1): Page => {
  const fits = (size: number): boolean => room === undefined || formatResult(page(size)).length <= room
  if (fits(most)) return page(most)
  let [low, high] = [Math.min(least, most), most - 1]
  while (low < high) {
    const middle = Math.ceil((low + high) / 2)
    if (fits(middle)) low = middle
    else high = middle - 1
  }
  return page(low)
}

/** A page of the first of `rows`. `cursor` says where to go on after those shown. */
export const pageOf = <Row, Page extends object>(
  rows: ReadonlyArray<Row>,
  room: number | undefined,
  page: (shown: ReadonlyArray<Row>) => Page,
  cursor: (last: Row, shown: ReadonlyArray<Row>) => string,
): Page & { readonly nextCursor?: string } =>
  fit(room, Math.min(rows.length, LIMITS.pageItems), (size) => {
    const shown = rows.slice(0, size)
    const last = shown.at(-1)
    return last === undefined || size === rows.length
      ? page(shown)
      : { ...page(shown), nextCursor: cursor(last, shown) }
  })
