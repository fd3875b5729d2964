/** Checks of what a caller sends. None looks at the store, so none can tell what it holds. */
import * as Either from "effect/Either"
import { excerpt } from "../../../text/clip.ts"
import { LIMITS } from "../../services/memory.ts"
import { BadArgument } from "../../services/memory-errors.ts"

export type Checked<A> = Either.Either<A, BadArgument>

export const bad = (argument: string, problem: string): Checked<never> =>
  Either.left(new BadArgument({ argument, problem }))

export const optional = <A, B>(value: A | undefined, check: (value: A) => Checked<B>): Checked<B | undefined> =>
  value === undefined ? Either.right(undefined) : check(value)

const UNPRINTABLE = /[\p{Cc}\p{Cs}]/u

/** Text that is kept exactly, so what UTF-8 or SQLite would alter is refused. */
export const content = (argument: string, text: string): Checked<string> => {
  const bytes = Buffer.byteLength(text)
  if (bytes > LIMITS.documentBytes)
    return bad(argument, `is too large: ${bytes} bytes, and the limit is ${LIMITS.documentBytes}. Split it up`)
  if (text.includes("\0")) return bad(argument, "holds a NUL character, and only text can be kept. Take it out")
  if (!text.isWellFormed()) return bad(argument, "holds half of a surrogate pair, which is not Unicode. Take it out")
  return Either.right(text)
}

export const filled = (argument: string, text: string, maxLength: number = Infinity): Checked<string> => {
  if (text.length > maxLength) return bad(argument, `is too long: the limit is ${maxLength} characters`)
  return text.trim() === "" ? bad(argument, "is empty") : Either.right(text)
}

/** Of a principal, a space or a fact. */
export const name = (argument: string, value: string): Checked<string> =>
  UNPRINTABLE.test(value) ? bad(argument, "holds a control character") : filled(argument, value, LIMITS.nameLength)

/** A slash parts a tenant from its space in the store. */
export const space = (value: string): Checked<string> =>
  value.includes("/") ? bad("space", "holds a slash") : name("space", value)

/** The start of a path, in the one spelling that is stored: composed accents, no leading, doubled or "./" parts. */
export const prefix = (argument: string, value: string): Checked<string> => {
  if (Buffer.byteLength(value) > LIMITS.pathBytes)
    return bad(argument, `is too long: the limit is ${LIMITS.pathBytes} bytes`)
  if (UNPRINTABLE.test(value)) return bad(argument, "holds a control character or half of a surrogate pair")
  if (value.split(/[/\\]/).includes("..")) return bad(argument, 'holds "..", but it is a name, not a place on disk')
  const parts = value.normalize("NFC").split("/")
  const last = parts.pop() ?? ""
  return Either.right([...parts.filter((part) => part !== "" && part !== "."), last === "." ? "" : last].join("/"))
}

export const path = (value: string): Checked<string> =>
  Either.flatMap(prefix("path", value), (clean) => {
    const parts = clean.split("/")
    if (parts.at(-1)?.trim() === "") return bad("path", "must end in a document's name, such as notes/plan.md")
    return parts.some((part) => Buffer.byteLength(part) > LIMITS.segmentBytes)
      ? bad("path", `is too long: the limit is ${LIMITS.segmentBytes} bytes between slashes`)
      : Either.right(clean)
  })

export const count = (argument: string, value: number, max: number = Number.MAX_SAFE_INTEGER): Checked<number> =>
  Number.isInteger(value) && value >= 1 && value <= max
    ? Either.right(value)
    : bad(argument, `must be a whole number from 1 to ${max}`)

const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/

/** Milliseconds since the epoch. `Date.parse` alone takes 30 February for a day in March, and guesses at a zone. */
export const time = (argument: string, value: string): Checked<number> => {
  const refuse = (fault: string): Checked<never> =>
    bad(argument, `"${excerpt(value, 40)}" ${fault}. Give an ISO 8601 time, such as 2026-01-31T09:00:00Z`)
  const [, day, clock, zone] = ISO.exec(value.trim().toUpperCase()) ?? []
  if (!day) return refuse("is not a valid date")
  if (clock && !zone) return refuse("has no time zone")
  const offset = !zone || zone === "Z" ? "Z" : `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`
  const at = Date.parse(`${day}T${clock?.replace(",", ".") ?? "00:00"}${offset}`)
  return Number.isNaN(at) || !new Date(day).toISOString().startsWith(day)
    ? refuse("is not a valid date")
    : Either.right(at)
}
