/** How many lines two texts share at their start and at their end. */

export const commonStart = (a: ReadonlyArray<string>, b: ReadonlyArray<string>): number => {
  let count = 0
  while (count < a.length && a[count] === b[count]) count++
  return count
}

/** The first `skipped` lines do not count. */
export const commonEnd = (a: ReadonlyArray<string>, b: ReadonlyArray<string>, skipped = 0): number => {
  const most = Math.min(a.length, b.length) - skipped
  let count = 0
  while (count < most && a.at(-1 - count) === b.at(-1 - count)) count++
  return count
}
