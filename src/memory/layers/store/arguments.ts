/** Checks of what a caller sends. None looks at the store, so none can tell what it holds. */
import * as Either from "effect/Either"
import { parseIsoTime } from "../../../domain/time/iso-time.ts"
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

export const notEmpty = (argument: string, text: string, maxLength: number = Infinity): Checked<string> => {
  if (text.length > maxLength) return bad(argument, `is too long: the limit is ${maxLength} characters`)
  return text.trim() === "" ? bad(argument, "is empty") : Either.right(text)
}

/** The name of a principal, a space or a fact. */
export const name = (argument: string, value: string): Checked<string> =>
  UNPRINTABLE.test(value) ? bad(argument, "holds a control character") : notEmpty(argument, value, LIMITS.nameLength)

/** A slash is refused: in the store, it separates a tenant from its space. */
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

export const time = (argument: string, value: string): Checked<number> =>
  Either.orElse(parseIsoTime(value), ({ message }) => bad(argument, message))

export const badCursor: Checked<never> = bad("cursor", "is not a nextCursor of this call. Pass that, or leave it out")

/** A cursor that is `size` whole numbers joined by dots. */
export const numberCursor = (cursor: string | undefined, size: number): Checked<ReadonlyArray<number>> => {
  if (cursor === undefined) return Either.right([])
  const parts = cursor.split(".", size + 1)
  const isValid = parts.length === size && parts.every((part) => /^\d{1,15}$/.test(part))
  return isValid ? Either.right(parts.map(Number)) : badCursor
}
