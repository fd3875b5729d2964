/** What `view`, `edit`, `multiedit` and `write` do with a Jupyter notebook. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import type { EditRequest } from "../../domain/edit/edit-file.ts"
import { unifiedDiff } from "../../domain/edit/unified-diff.ts"
import { textPage, type ViewRequest } from "../../domain/files/page.ts"
import { versionLine, versionOf } from "../../domain/files/version.ts"
import type { ShownNotebook } from "../../domain/notebook/jobs.ts"
import * as Param from "../../domain/schema/param.ts"
import { plural } from "../../domain/text/clip.ts"
import { type Entry, MAX_FILE_BYTES } from "../../services/files.ts"
import { isNotebookPath, Notebooks } from "../../services/notebook.ts"

const EMPTY_NOTEBOOK = `${JSON.stringify({ cells: [], metadata: {}, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`

class NotebookRefused extends Data.TaggedError("NotebookRefused")<{ readonly refusal: string }> {
  override get message(): string {
    return this.refusal
  }
}

export const rawJson: Param.Param<boolean | undefined> = Param.optional(Param.boolean("A notebook's JSON"))

export const asCells = (entry: Entry, raw: boolean | undefined): boolean => !raw && isNotebookPath(entry.path)

export const rawNote = (problem: string): string => `[Taken as plain text, not as a notebook's cells: ${problem}.]`

const asBuffer = ({ buffer, byteOffset, length }: Uint8Array): Buffer => Buffer.from(buffer, byteOffset, length)

const HOW_TO_EDIT =
  "Edit this text, except outputs (out>, err>). A new line [cell: code] or [cell: markdown] starts a cell. " +
  "To remove one, quote its header and first line, and change its type to delete."

const notesOn = ({ cells, language, hasEscapes }: ShownNotebook, { offset, budget }: ViewRequest): Array<string> => {
  const advice = cells === 0 ? "To add some, edit with an empty old_string and a first line [cell: code]." : HOW_TO_EDIT
  const advises = offset === 0 && budget.share(1 / 8).fits(advice)
  return [
    `[Notebook of ${plural(cells, "cell")}${language ? `, ${language}` : ""}.${advises ? ` ${advice}` : ""} raw=true gives the JSON.]`,
    ...(hasEscapes ? ["[Source that looks like a header or an output has an extra backslash before it.]"] : []),
  ]
}

/** A page of the cells, or else the notes that say why there is none. */
export const viewCells = Effect.fnUntraced(
  function* (entry: Entry, request: ViewRequest) {
    const bytes = yield* entry.read
    const shown = yield* (yield* Notebooks).run("show", bytes, undefined)
    return textPage(asBuffer(shown.text), { ...request, notes: notesOn(shown, request) }, versionOf(bytes))
  },
  Effect.catchTags({
    NotANotebook: ({ problem }) => Effect.succeed([rawNote(problem)]),
    NotebookTooCostly: ({ problem }) => Effect.succeed([rawNote(problem)]),
    FileTooLarge: () => Effect.succeed([rawNote(`it is over ${MAX_FILE_BYTES / 2 ** 20} MiB`)]),
  }),
)

/** `name` is the file's name in the diff. */
export const planCellEdits = Effect.fnUntraced(function* (entry: Entry, request: EditRequest, name: string) {
  const stored = request.creates ? Buffer.from(EMPTY_NOTEBOOK) : yield* entry.read
  const edited = yield* (yield* Notebooks).run("edit", stored, { ...request, path: entry.path })
  if ("refusal" in edited) return yield* new NotebookRefused(edited)
  const content = asBuffer(edited.content)
  const before = request.creates ? undefined : asBuffer(edited.before)
  const revision = { bytes: asBuffer(edited.after), changed: edited.changed }
  return {
    changes: request.creates || !content.equals(stored) ? [{ _tag: "Write", entry, content } as const] : [],
    detail: (budget: Budget) => unifiedDiff(name, before, revision, budget),
    summary: [...edited.summary, versionLine(content)],
  }
})

/** For the whole new content of a file. */
export const mustBeNotebook = Effect.fnUntraced(function* ({ path }: Entry, content: Uint8Array) {
  const refuse = (problem: string): NotebookRefused =>
    new NotebookRefused({
      refusal: `the content for ${path} is not notebook JSON: ${problem}. Nothing was changed. Change cells with edit. With an empty old_string it also makes a new notebook, from cells that each start with a line [cell: code] or [cell: markdown].`,
    })
  yield* Effect.catchTag((yield* Notebooks).run("check", content, undefined), "NotANotebook", (error) =>
    error.isOtherVersion ? Effect.void : refuse(error.problem),
  )
})
