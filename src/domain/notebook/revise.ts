/** Matches the cells that an edit left with the stored ones, refuses what a notebook cannot take, and says what changed. */
import type { Edit } from "../edit/replace.ts"
import { excerpt } from "../text/clip.ts"
import { type EditedCell, headerOf, type Refusal } from "./cell-text.ts"
import type { Cell } from "./notebook.ts"
import { losesOutputs, type Revised, sameLines } from "./store.ts"

const NEW_CELL = "A new cell has no number, as in [cell: code], and the others keep theirs."

/** Numbers shift when a cell goes, so a call that is sent twice would take the next cell too. */
const quotesSource = (old: Cell, edits: ReadonlyArray<Edit>): boolean =>
  old.lines.every((line) => line.trim() === "") || edits.some(({ oldText }) => oldText.split(headerOf(old))[1]?.trim())

const problemWith = (cell: EditedCell, old: Cell, edits: ReadonlyArray<Edit>): string | false => {
  if (cell.outputs.length > 0 && !sameLines(cell.outputs, old.outputs))
    return `this would change the outputs of cell ${old.number}. Lines that start with out> or err> cannot be edited, only removed all together. To remove a cell with its outputs, change the type in its header to delete. If such a line is source, put a backslash before it.`
  if (cell.type === "delete")
    return (
      !quotesSource(old, edits) &&
      `to delete cell ${old.number}, put the start of its source in old_string too, after the header: a number alone may mean another cell by now.`
    )
  return (
    cell.type === "code" &&
    old.type !== "code" &&
    old.hasAttachments &&
    `cell ${old.number} has attachments, which a code cell cannot hold. Add a new cell instead.`
  )
}

export const reviseCells = (
  stored: ReadonlyArray<Cell>,
  edited: ReadonlyArray<EditedCell>,
  edits: ReadonlyArray<Edit>,
): ReadonlyArray<Revised> | Refusal => {
  const revised: Array<Revised> = []
  const seen = new Set<Cell>()
  for (const cell of edited) {
    const { number, type } = cell
    const old = number === undefined ? undefined : stored[number - 1]
    if (number !== undefined && !old) return { refusal: `the notebook has no cell ${number}. ${NEW_CELL}` }
    if (old && seen.has(old)) return { refusal: `two cells would have the number ${number}. ${NEW_CELL}` }
    if (!old && type === "delete") return { refusal: "a cell to delete keeps its number, as in [cell 3: delete]." }
    const refusal = old && problemWith(cell, old, edits)
    if (refusal) return { refusal }
    if (old) seen.add(old)
    if (type === "delete") continue
    const lines = sameLines(cell.lines, []) ? [] : cell.lines
    revised.push({ number, type, old, lines, outputs: type === "code" || type === old?.type ? cell.outputs : [] })
  }
  return revised
}

const named = (numbers: ReadonlyArray<number>): string =>
  `${numbers.length === 1 ? "cell" : "cells"} ${excerpt(numbers.join(", "), 60)}`

/** Cells that are still there are named by their new numbers. */
export const describeRevision = (stored: ReadonlyArray<Cell>, revised: ReadonlyArray<Revised>): string => {
  const where = (test: (cell: Revised) => unknown): Array<number> =>
    revised.flatMap((cell, index) => (test(cell) ? [index + 1] : []))
  const kept = new Set(revised.map(({ old }) => old))
  const removed = stored.filter((cell) => !kept.has(cell)).map(({ number }) => number)
  const added = where(({ old }) => !old)
  const cleared = where(losesOutputs)
  const stale = where((cell) => cell.old?.hasOutputs && !losesOutputs(cell) && !sameLines(cell.lines, cell.old.lines))
  const firstMoved = revised.findIndex(({ old }, index) => old && old.number !== index + 1)
  const facts = [
    "The diff is of the cells, not of the JSON.",
    removed.length > 0 && `Removed ${named(removed)}.`,
    added.length > 0 && `Added ${named(added)}.`,
    firstMoved !== -1 && `Numbers have changed: cell ${revised[firstMoved]?.number} is now cell ${firstMoved + 1}.`,
    cleared.length > 0 && `Removed the outputs of ${named(cleared)}.`,
    stale.length > 0 && `The outputs of ${named(stale)} are kept, and are from before this change.`,
  ]
  return `[${facts.filter(Boolean).join(" ")}]`
}
