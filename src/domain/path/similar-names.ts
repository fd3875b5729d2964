/** Finds what a caller may have meant by a name that does not exist. It is only ever suggested. */
import { distance } from "fastest-levenshtein"
import { asTyped, describeLookalikes } from "../text/lookalikes.ts"

const MAX_NAMES_COMPARED = 20_000
const MAX_SUGGESTIONS = 3

const withoutExtension = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "")

export const similarNames = (wanted: string, names: ReadonlyArray<string>): Array<string> => {
  const goal = asTyped(wanted).toLowerCase()
  const tolerance = Math.min(3, Math.ceil(goal.length / 4))
  const score = (name: string): number => {
    if (withoutExtension(name) === withoutExtension(goal)) return name === goal ? 0 : 1
    return Math.abs(name.length - goal.length) > tolerance ? Infinity : distance(name, goal)
  }
  return names
    .slice(0, MAX_NAMES_COMPARED)
    .map((name) => ({ name, score: score(asTyped(name).toLowerCase()) }))
    .filter(({ name, score }) => score <= tolerance && name !== wanted)
    .sort((a, b) => a.score - b.score)
    .slice(0, MAX_SUGGESTIONS)
    .map(({ name }) => name)
}

/** Says how the first near path that looks the same as the missing one differs from it. */
export const lookalikePath = (missing: string, near: ReadonlyArray<string>): string | undefined => {
  const same = near.find((path) => asTyped(path) === asTyped(missing))
  return same && describeLookalikes(same, missing, [same, "your path"])
}
