/** Checks the names of an object's fields, and words the refusal of a wrong one. */
import { excerpt } from "../text/clip.ts"

export const UNKNOWN_ARGUMENT = "unknown argument"

const simplified = (name: string): string => name.toLowerCase().replace(/[-_]/g, "")

/** The known name that differs from this one only in case, dashes or underscores. */
const rightSpelling = (name: string, known: ReadonlyArray<string>): string | undefined =>
  known.find((each) => simplified(each) === simplified(name))

/** Names the unknown arguments, and what `owner` takes in their place. */
export const unknownArgumentProblem = (
  unknown: ReadonlyArray<string>,
  owner: string,
  known: ReadonlyArray<string>,
): string => {
  const [first = ""] = unknown
  const meant = rightSpelling(first, known)
  if (meant) return `${UNKNOWN_ARGUMENT} ${first}: it is spelled ${meant}`
  const takes = known.join(", ") || "none"
  return `${UNKNOWN_ARGUMENT} ${excerpt(unknown.join(", "), 100)}: ${owner} takes ${takes}. Nothing was done.`
}

const isGiven = (value: unknown): boolean => value !== undefined && value !== null && value !== ""

/** A known name in another spelling is always refused: going on without it would not do what the caller meant. */
export const problemWithNames = (
  raw: Record<string, unknown>,
  fields: Readonly<Record<string, { readonly alias?: string }>>,
  refuseUnknown: boolean,
): string | undefined => {
  const known = Object.keys(fields)
  const refused: Array<string> = []
  for (const [key, value] of Object.entries(raw)) {
    if (value === null || Object.hasOwn(fields, key)) continue
    const mainName = known.find((name) => fields[name]?.alias === key)
    if (mainName === undefined) {
      if (refuseUnknown || rightSpelling(key, known)) refused.push(key)
    } else if (isGiven(value) && isGiven(raw[mainName]) && value !== raw[mainName]) {
      return `${key} and ${mainName} disagree`
    }
  }
  return refused.length === 0 ? undefined : unknownArgumentProblem(refused, "it", known)
}
