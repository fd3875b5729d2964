/** Applies the edits of `edit` or `multiedit` to a notebook's cells. */
import { applyEdits, describeEdits, type EditRequest } from "../edit/edit-file.ts"
import { EditRefused } from "../edit/errors.ts"
import { findExact, type Span } from "../edit/match.ts"
import type { Edit } from "../edit/replace.ts"
import type { Changed, Revision } from "../edit/splice.ts"
import { MAX_FILE_BYTES } from "../files/entry.ts"
import { countNewlines, lineEnd, lineStart } from "../text/byte-lines.ts"
import { finish } from "../text/work.ts"
import { isMarker, parseCells, type Refusal, showCell } from "./cell-text.ts"
import { type Cell, MAX_PARTS, type Notebook } from "./notebook.ts"
import { describeRevision, reviseCells } from "./revise.ts"
import { type Revised, storeCells } from "./store.ts"

const ONLY_IN_JSON =
  " It is in the notebook's JSON, but not in the cells that view shows. Quote those, or pass raw=true."

export interface NotebookEdits extends EditRequest {
  readonly path: string
}

/** Its buffers lose their class on the way from a worker. */
export interface EditedNotebook {
  readonly content: Uint8Array
  /** The cells as text, for the diff. */
  readonly before: Uint8Array
  readonly after: Uint8Array
  readonly changed: Revision["changed"]
  readonly summary: ReadonlyArray<string>
}

/** A traceback repeats the source, and a header has the word "code". So those lines are not searched. */
const inSource = (text: Buffer, spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  let end = 0
  let isMarkerLine = false
  return spans.filter((span) => {
    if (span.start >= end) {
      end = lineEnd(text, span.start)
      isMarkerLine = isMarker(text.toString("utf8", lineStart(text, span.start), end - 1))
    }
    return !isMarkerLine || span.end > end
  })
}

/** For a single replacement, a match in a header or an output counts if there is no other. */
const preferSource = (text: Buffer, spans: ReadonlyArray<Span>): ReadonlyArray<Span> => {
  const found = inSource(text, spans)
  return found.length > 0 ? found : spans
}

/** The text of the cells has only LF: each line's own ending is put back when it is stored. */
const forCells = ({ oldText, newText, all }: Edit): Edit => {
  const edit = { oldText: oldText.replaceAll("\r\n", "\n"), newText: newText.replaceAll("\r\n", "\n"), all }
  return isMarker(oldText) ? edit : { ...edit, narrow: all ? inSource : preferSource }
}

const REMOVES_TWICE =
  "the cell that would move up starts with the same text, so a repeat of this call would remove it too. Quote more of the cell. Of equal cells, remove the last."

/** Whether a removal would match again once the cells have their new numbers. */
const canRemoveTwice = (revised: ReadonlyArray<Revised>, edits: ReadonlyArray<Edit>): boolean => {
  if (!edits.some(({ newText }) => newText.includes(": delete]"))) return false
  const text = revised.map((cell, index) => showCell({ ...cell, number: index + 1 })).join("")
  return edits.every(({ oldText }) => text.includes(oldText))
}

const explain = (refused: EditRefused, { json }: Notebook, edits: ReadonlyArray<Edit>): string => {
  const { path, problem, position } = refused
  if (problem._tag !== "NoMatch") return refused.message
  const { oldText } = edits[(position ?? 1) - 1] as Edit
  if (!finish(findExact(Buffer.from(json), oldText, 1, false))?.length) return refused.message
  return new EditRefused({ path, position, needsEncoding: false, problem: { ...problem, hint: ONLY_IN_JSON } }).message
}

/** The ranges between the cells that show as before, and in the same order. Cells keep their old numbers here. */
const changedRanges = (stored: ReadonlyArray<Cell>, revised: ReadonlyArray<Revised>): Array<Changed> => {
  const starts = [0]
  for (const cell of stored) starts.push((starts.at(-1) as number) + Buffer.byteLength(showCell(cell)))
  const changed: Array<Changed> = []
  let [oldStart, newStart, newEnd] = [0, 0, 0]
  const close = (oldEnd: number): void => {
    if (oldEnd > oldStart || newEnd > newStart) changed.push({ oldStart, oldEnd, newStart, newEnd })
  }
  for (const [index, cell] of revised.entries()) {
    const shown = showCell(cell)
    const start = starts[(cell.number ?? 0) - 1] ?? -1
    const wasMovedUp = (revised[index + 1]?.number ?? Infinity) < (cell.number ?? 0)
    const stays = cell.old && start >= oldStart && !wasMovedUp && shown === showCell(cell.old)
    if (stays) close(start)
    newEnd += Buffer.byteLength(shown)
    if (stays) [oldStart, newStart] = [start + Buffer.byteLength(shown), newEnd]
  }
  close(starts.at(-1) as number)
  return changed
}

export const editNotebook = (notebook: Notebook, given: NotebookEdits): EditedNotebook | Refusal => {
  const { path } = given
  const refuse = ({ refusal }: Refusal): Refusal => ({ refusal: `${path} was not changed: ${refusal}` })
  const before = Buffer.from(notebook.cells.map(showCell).join(""))
  const file = { path, stored: before, text: before, isValid: true, encoding: undefined }
  const request = { ...given, edits: given.edits.map(forCells) }
  // A notebook with no cells has no text to quote.
  const edited = finish(applyEdits(file, { ...request, creates: notebook.cells.length === 0 }))
  if (edited instanceof EditRefused) return { refusal: explain(edited, notebook, given.edits) }

  if (countNewlines(edited.bytes) > MAX_PARTS) return refuse({ refusal: `it would have over ${MAX_PARTS} lines.` })
  const cells = parseCells(edited.bytes.toString())
  if ("refusal" in cells) return refuse(cells)
  const revised = reviseCells(notebook.cells, cells, request.edits)
  if ("refusal" in revised) return refuse(revised)
  if (canRemoveTwice(revised, request.edits)) return refuse({ refusal: REMOVES_TWICE })
  const content = Buffer.from(storeCells(notebook, revised))
  if (content.length > MAX_FILE_BYTES) return refuse({ refusal: `it would be over ${MAX_FILE_BYTES / 2 ** 20} MiB.` })

  const after = Buffer.from(revised.map(showCell).join(""))
  const summary = [
    describeRevision(notebook.cells, revised),
    ...describeEdits(file, request, { ...edited, bytes: after }),
  ]
  return { content, before, after, changed: changedRanges(notebook.cells, revised), summary }
}
