/** Telling a file's new problems from its old ones. Lines move, so a problem is known by its message and its line's text. */
import type { Problem } from "./problems.ts"

export const fingerprintsOf = (problems: ReadonlyArray<Problem>, text: string): ReadonlyArray<string> => {
  const lines = text.split(/\r\n?|\n/)
  return problems.map(({ message, line }) => `${message}\0${lines[line - 1]?.trim()}`)
}

/** Each of the old fingerprints accounts for one problem. */
export const newAmong = (
  problems: ReadonlyArray<Problem>,
  fingerprints: ReadonlyArray<string>,
  old: ReadonlyArray<string>,
): ReadonlyArray<Problem> => {
  const unmatched = new Map<string | undefined, number>()
  for (const fingerprint of old) unmatched.set(fingerprint, (unmatched.get(fingerprint) ?? 0) + 1)
  return problems.filter((_, index) => {
    const count = unmatched.get(fingerprints[index]) ?? 0
    unmatched.set(fingerprints[index], count - 1)
    return count <= 0
  })
}
