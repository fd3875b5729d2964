import type { Budget } from "../budget/budget.ts"

const hasNote = (report: string): boolean => report.includes("\n  [")

/** Joins the reports on changed files, which each end in a newline. If not all fit, those with notes come first. */
export const listFiles =
  (reports: ReadonlyArray<string>) =>
  (budget: Budget): string => {
    const whole = reports.join("")
    if (budget.fits(whole)) return whole
    const sorted = [...reports.filter(hasNote), ...reports.filter((report) => !hasNote(report))]
    const render = (shown: number): string =>
      `${sorted.slice(0, shown).join("")}[${sorted.length - shown} more not listed. view gives a file's version.]\n`
    return render(budget.mostThatFit(sorted.length - 1, render))
  }
