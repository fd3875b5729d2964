/** Applies the edits of `edit` or `multiedit` to a file's text, and says what they did. */
import { MAX_FILE_BYTES } from "../files/entry.ts"
import { countLines } from "../text/byte-lines.ts"
import { excerpt } from "../text/clip.ts"
import { encodingNote, type TextFile } from "../text/text-file.ts"
import type { Work } from "../text/work.ts"
import { type EditProblem, EditRefused } from "./errors.ts"
import { type Edit, findReplacement } from "./replace.ts"
import { compose, type Revision, splice } from "./splice.ts"

export interface EditRequest {
  readonly edits: ReadonlyArray<Edit>
  /** Whether the first edit creates the file. */
  readonly creates: boolean
  /** Whether results name edits by their number, as those of `multiedit` do. */
  readonly numbered: boolean
}

interface Edited extends Revision {
  readonly replacements: number
  /** The numbers of the edits that matched only with other white space. */
  readonly inexact: ReadonlyArray<number>
}

export function* applyEdits(file: TextFile, { edits, creates, numbered }: EditRequest): Work<Edited | EditRefused> {
  const { path } = file
  const needsEncoding = !file.isValid && file.encoding === undefined
  let edited: Edited = { bytes: file.text, changed: [], replacements: 0, inexact: [] }
  for (const [index, edit] of edits.entries()) {
    const position = numbered ? index + 1 : undefined
    const refuse = (problem: EditProblem): EditRefused => new EditRefused({ path, problem, needsEncoding, position })
    if (edit.oldText === "" && (!creates || index > 0)) return refuse({ _tag: "EmptyOld" })
    if (edit.oldText !== "" && edit.oldText === edit.newText) return refuse({ _tag: "Identical" })
    const found = yield* findReplacement(edited.bytes, edit)
    if ("_tag" in found) return refuse(found)
    const revision = yield* splice(edited.bytes, found.spans, found.insertFor, MAX_FILE_BYTES)
    if (!revision) return refuse({ _tag: "TooLarge" })
    edited = {
      bytes: revision.bytes,
      changed: yield* compose(edited.changed, revision.changed),
      replacements: edited.replacements + found.spans.length,
      inexact: found.ignoresSpace ? [...edited.inexact, index + 1] : edited.inexact,
    }
    yield
  }
  return edited
}

export const describeEdits = (
  file: TextFile,
  { edits, creates, numbered }: EditRequest,
  edited: Edited,
): Array<string> => {
  const where = numbered ? ` in edit ${excerpt(edited.inexact.join(", "), 60)}` : ""
  const note = encodingNote(file)
  return [
    creates && `Created ${file.path} (${countLines(edited.bytes)} lines)`,
    !creates && edited.bytes.equals(file.text) && "[The content is the same as before.]",
    edited.inexact.length > 0 &&
      `[No exact match${where}: used the lines that differ only in indentation or trailing whitespace, and re-indented new_string to fit.]`,
    note !== undefined && `[${note}]`,
    `(${numbered ? `${edits.length} edit(s) applied, ` : ""}${edited.replacements} replacement(s) made)`,
  ].filter((line) => line !== false)
}
