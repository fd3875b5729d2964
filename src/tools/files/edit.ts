/** The `edit` and `multiedit` tools. */
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { editFile } from "../../domain/edit/edit-file.ts"
import { unifiedDiff } from "../../domain/edit/unified-diff.ts"
import * as Param from "../../domain/schema/param.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { runWorkOrFail } from "../../services/run-work.ts"
import { changeFiles, checkVersion, expectedVersion, filePath, mustBeWellFormed } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"

const editFields = {
  old_string: Param.text(""),
  new_string: Param.text(""),
  replace_all: Param.optional(Param.boolean("")),
}

const fileFields = { encoding: encodingLabel, expected_version: expectedVersion }

interface EditArgs extends Param.Args<typeof fileFields> {
  readonly edits: ReadonlyArray<Param.Args<typeof editFields>>
  /** Whether results name edits by their number. */
  readonly numbered: boolean
}

const planEdits = Effect.fnUntraced(function* (entry: Entry, args: EditArgs) {
  const { numbered } = args
  const edits = args.edits.map((one) => ({ oldText: one.old_string, newText: one.new_string, all: !!one.replace_all }))
  for (const [index, { oldText, newText }] of edits.entries()) {
    const prefix = numbered ? `edit ${index + 1}: ` : ""
    yield* mustBeWellFormed(`${prefix}old_string`, oldText)
    yield* mustBeWellFormed(`${prefix}new_string`, newText)
  }
  yield* checkVersion(entry, args.expected_version)
  const creates = entry.kind === "missing" && edits[0]?.oldText === ""
  const stored = creates ? undefined : yield* entry.read
  const encoding = yield* namedEncoding(args.encoding)
  const edited = yield* runWorkOrFail(editFile({ path: entry.path, stored, encoding, edits, numbered }))
  // git refuses to patch through a link, so the diff names the real file.
  const name = (yield* Workspace).display(entry.real)
  return {
    changes: edited.content ? [{ _tag: "Write", entry, content: edited.content } as const] : [],
    detail: (budget: Budget) => unifiedDiff(name, edited.oldText, edited.revision, budget),
    summary: edited.summary,
  }
})

export const edit = defineTool({
  name: "edit",
  description:
    "Replace literal text in a file and get a diff. Copy old_string from view, without line numbers, with enough " +
    "context to be unique, or set replace_all. Line endings are kept. An empty old_string creates a new file.",
  access: "destroy",
  parameters: { file_path: filePath, ...editFields, ...fileFields },
  handler: (args) =>
    changeFiles([{ path: args.file_path }], ([entry]) => planEdits(entry, { ...args, edits: [args], numbered: false })),
})

export const multiedit = defineTool({
  name: "multiedit",
  description: "Make several edits to one file, all or none. Each works as in edit, on the result of those before it.",
  access: "destroy",
  parameters: { file_path: filePath, edits: Param.list(Param.object(editFields), ""), ...fileFields },
  handler: (args) =>
    args.edits.length === 0
      ? Effect.fail(new InvalidArguments({ problem: "edits is required: give at least one edit" }))
      : changeFiles([{ path: args.file_path }], ([entry]) => planEdits(entry, { ...args, numbered: true })),
})
