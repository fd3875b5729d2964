/** The brief report of errors that ends the result of a change. */
import type { Budget, Meter } from "../budget/budget.ts"
import { distanceFromChange } from "../edit/changed-lines.ts"
import type { Problem } from "../lsp/problems.ts"
import type { Recheck, Rechecked } from "../lsp/recheck.ts"
import { excerpt, plural } from "../text/clip.ts"

const limits = { errorsPerFile: 10, errors: 30, messageChars: 300, namedFiles: 5, noteChars: 400 } as const

export interface Rewrite {
  readonly before: Uint8Array
  readonly after: Uint8Array
}

/** The files that are there after a change, by real path. One that is new or only moved has no rewrite. */
export type Written = ReadonlyMap<string, Rewrite | undefined>

type Display = (path: string) => string

/** The errors of one file, under their heading, in the order in which they are shown. */
interface Section {
  readonly heading: string
  readonly errors: ReadonlyArray<Problem>
}

const errorsOf = ({ problems }: Rechecked): Array<Problem> => problems.filter(({ severity }) => severity === "error")
const newErrorsOf = (file: Rechecked): Array<Problem> => errorsOf(file).filter((error) => file.fresh.has(error))
const oldErrorCount = (file: Rechecked): number => errorsOf(file).length - newErrorsOf(file).length

/** New errors first, then those nearest to the change. */
const sortedErrors = (file: Rechecked, rewrite: Rewrite | undefined): ReadonlyArray<Problem> => {
  const errors = errorsOf(file)
  const distance = rewrite && errors.length > 1 ? distanceFromChange(rewrite.before, rewrite.after) : () => 0
  const isOld = (error: Problem): number => Number(!file.fresh.has(error))
  return errors.sort((a, b) => isOld(a) - isOld(b) || distance(a.line) - distance(b.line) || a.line - b.line)
}

/** Those that the change is known to have caused come first. Of an importer, only the new errors are shown. */
const sectionsOf = ({ checked, importers }: Recheck, written: Written, display: Display): ReadonlyArray<Section> => {
  const ofWritten = (file: Rechecked): Section => ({
    heading: `Errors in ${display(file.path)}`,
    errors: sortedErrors(file, written.get(file.path)),
  })
  const ofImporter = (file: Rechecked): Section => ({
    heading: `Errors in ${display(file.path)} (${file.hasBaseline ? "new" : "first check: they may be older"})`,
    errors: newErrorsOf(file),
  })
  const sections = [
    ...checked.filter((file) => newErrorsOf(file).length > 0).map(ofWritten),
    ...importers.filter((file) => file.hasBaseline).map(ofImporter),
    ...checked.filter((file) => newErrorsOf(file).length === 0).map(ofWritten),
    ...importers.filter((file) => !file.hasBaseline).map(ofImporter),
  ]
  return sections.filter(({ errors }) => errors.length > 0)
}

/** "No errors" shares its brackets with whatever limits it, so that it is not read as "all is well". */
const notesOf = (recheck: Recheck, hasErrors: boolean, display: Display, budget: Budget): ReadonlyArray<string> => {
  const { checked, pending, importers, hasUncheckedImporters, warnings } = recheck
  const names = (paths: ReadonlyArray<string>): string => {
    const list = paths.length > limits.namedFiles ? undefined : paths.map(display).join(", ")
    return list && budget.share(1 / 5).fits(list) ? list : plural(paths.length, "file")
  }
  const answered = checked.map(({ path }) => path).filter((path) => !pending.includes(path))
  const clean = hasErrors || warnings.length > 0 ? [] : answered
  const stillBroken = importers.filter((file) => oldErrorCount(file) > 0)
  const oldErrors = stillBroken.reduce((sum, file) => sum + oldErrorCount(file), 0)
  const limitations = [
    oldErrors > 0 && `${plural(oldErrors, "earlier error")} in ${names(stillBroken.map(({ path }) => path))}`,
    hasUncheckedImporters && "some possible importers were not checked: use lsp_diagnostics",
  ].filter((caveat) => caveat !== false)
  const statements = clean.length > 0 ? [`No errors in ${names(clean)}`, ...limitations] : limitations
  const notes = [
    pending.length > 0 ? `Diagnostics pending for ${names(pending)}: use lsp_diagnostics` : "",
    statements.join("; ").replace(/^./, (first) => first.toUpperCase()),
    warnings.length > 0 ? `Partial: ${excerpt(warnings.join("; "), budget.share(1 / 4).chars)}` : "",
  ]
  return notes.filter((text) => text !== "")
}

const noteLine = (text: string): string => `\n[${excerpt(text, limits.noteChars)}]`
const omittedLine = (count: number): string => noteLine(`${plural(count, "error")} not shown: use lsp_diagnostics`)

/** The rows of as many errors as the meter allows. A file's heading is part of its first row. */
const fitErrorRows = (sections: ReadonlyArray<Section>, meter: Meter, messageChars: number): ReadonlyArray<string> => {
  const errorsPerFile = Math.min(limits.errorsPerFile, Math.ceil(limits.errors / sections.length))
  const rows: Array<string> = []
  for (const { heading, errors } of sections.slice(0, limits.errors)) {
    for (const [index, { line, column, message, source }] of errors.slice(0, errorsPerFile).entries()) {
      const words = `${excerpt(message, messageChars)}${source ? ` (${source})` : ""}`
      const row = `${index === 0 ? `\n${heading}` : ""}\n  ${line}:${column} error: ${words}`
      if (!meter.take(row)) break
      rows.push(row)
    }
  }
  return rows
}

/** Each line has a newline before it. Empty if no server checked anything. */
export const describeErrors = (recheck: Recheck, written: Written, display: Display, budget: Budget): string => {
  const sections = sectionsOf(recheck, written, display)
  const total = sections.reduce((sum, { errors }) => sum + errors.length, 0)
  const meter = budget.meter()
  if (total > 0 && !meter.take(omittedLine(total))) return ""
  const allNotes = notesOf(recheck, total > 0, display, budget).map(noteLine)
  const notes = allNotes.filter((note) => meter.take(note))
  const rows = fitErrorRows(sections, meter, budget.share(1 / 3).atMost(limits.messageChars).chars)
  const omitted = total > rows.length ? omittedLine(total - rows.length) : ""
  return [...rows, omitted, ...notes].join("")
}
