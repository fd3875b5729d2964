/** Applies the edits of `edit` or `multiedit` to a file's bytes, and says what they did. */
import { versionLine } from "../files/version.ts"
import { countLines } from "../text/byte-lines.ts"
import { excerpt } from "../text/clip.ts"
import type { Encoding } from "../text/load-encoding.ts"
import { encodingNote, openText, storeText, type TextError, type TextFile } from "../text/text-file.ts"
import type { Work } from "../text/work.ts"
import { type EditProblem, EditRefused } from "./errors.ts"
import { findMistake } from "./mistakes.ts"
import { type Edit, type Replaced, replace } from "./replace.ts"
import { compose, type Revision } from "./splice.ts"

interface EditRequest {
  readonly path: string
  /** Undefined if the first edit creates the file. */
  readonly stored: Buffer | undefined
  readonly encoding: Encoding | undefined
  readonly edits: ReadonlyArray<Edit>
  /** Whether results name edits by their number, as those of `multiedit` do. */
  readonly numbered: boolean
}

interface Edited extends Revision {
  readonly replacements: number
  /** The numbers of the edits that matched only with other white space. */
  readonly inexact: ReadonlyArray<number>
}

interface EditedFile {
  /** The bytes to write. Undefined if the file has them already. */
  readonly content: Buffer | undefined
  /** The text before the edits, as UTF-8. Undefined for a new file. */
  readonly oldText: Buffer | undefined
  readonly revision: Revision
  readonly summary: ReadonlyArray<string>
}

function* applyOne(bytes: Buffer, edit: Edit, mayCreate: boolean): Work<Replaced | EditProblem> {
  if (edit.oldText === "") {
    if (!mayCreate) return { _tag: "EmptyOld" }
    const created = Buffer.from(edit.newText)
    const all = { oldStart: 0, oldEnd: 0, newStart: 0, newEnd: created.length }
    return { _tag: "Replaced", bytes: created, changed: [all], ignoresSpace: false }
  }
  if (edit.oldText === edit.newText) return { _tag: "Identical" }
  return yield* replace(bytes, edit)
}

function* applyAll(
  file: TextFile,
  { path, stored, encoding, edits, numbered }: EditRequest,
): Work<Edited | EditRefused> {
  let edited: Edited = { bytes: file.text, changed: [], replacements: 0, inexact: [] }
  for (const [index, edit] of edits.entries()) {
    const result = yield* applyOne(edited.bytes, edit, !stored && index === 0)
    if (result._tag !== "Replaced") {
      const mistake =
        result._tag === "NoMatch" ? yield* findMistake(edited.bytes, edit.oldText, edit.newText) : undefined
      const needsEncoding = !file.isValid && encoding === undefined
      return new EditRefused({
        path,
        problem: result,
        mistake,
        needsEncoding,
        position: numbered ? index + 1 : undefined,
      })
    }
    edited = {
      bytes: result.bytes,
      changed: yield* compose(edited.changed, result.changed),
      replacements: edited.replacements + result.changed.length,
      inexact: result.ignoresSpace ? [...edited.inexact, index + 1] : edited.inexact,
    }
    yield
  }
  return edited
}

const inexactNote = ({ inexact }: Edited, numbered: boolean): string => {
  const where = numbered ? ` in edit ${excerpt(inexact.join(", "), 60)}` : ""
  return `[No exact match${where}: used the lines that differ only in indentation or trailing whitespace, and re-indented new_string to fit.]`
}

export function* editFile(request: EditRequest): Work<EditedFile | EditRefused | TextError> {
  const { path, stored, edits, numbered } = request
  const file = yield* openText(path, stored ?? Buffer.alloc(0), request.encoding)
  if (file instanceof Error) return file
  const edited = yield* applyAll(file, request)
  if (edited instanceof Error) return edited
  const content = yield* storeText(file, edited)
  if (content instanceof Error) return content

  const isUnchanged = stored?.equals(content) === true
  const note = encodingNote(file)
  const summary = [
    !stored && `Created ${path} (${countLines(edited.bytes)} lines)`,
    isUnchanged && "[The content is the same as before.]",
    edited.inexact.length > 0 && inexactNote(edited, numbered),
    note !== undefined && `[${note}]`,
    `(${numbered ? `${edits.length} edit(s) applied, ` : ""}${edited.replacements} replacement(s) made)`,
    versionLine(content),
  ].filter((line) => line !== false)
  return { content: isUnchanged ? undefined : content, oldText: stored && file.text, revision: edited, summary }
}
