import * as Either from "effect/Either"
import { excerpt } from "../text/clip.ts"

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/

/**
 * Milliseconds since the epoch, or what is wrong with the value. `Date.parse` alone takes 30 February for a day in
 * March, and guesses at a zone.
 */
export const parseIsoTime = (value: string): Either.Either<number, string> => {
  const refuse = (fault: string): Either.Either<never, string> =>
    Either.left(`"${excerpt(value, 40)}" ${fault}. Give an ISO 8601 time, such as 2026-01-31T09:00:00Z`)
  const [, day, clock, zone] = ISO.exec(value.trim().toUpperCase()) ?? []
  if (!day) return refuse("is not a valid date")
  if (clock && !zone) return refuse("has no time zone")
  const offset = !zone || zone === "Z" ? "Z" : `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`
  const at = Date.parse(`${day}T${clock?.replace(",", ".") ?? "00:00"}${offset}`)
  return Number.isNaN(at) || !new Date(day).toISOString().startsWith(day)
    ? refuse("is not a valid date")
    : Either.right(at)
}
