import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { applyEdits, describeEdits } from "../../domain/edit/edit-file.ts"
import { unifiedDiff } from "../../domain/edit/unified-diff.ts"
import { versionLine } from "../../domain/files/version.ts"
import * as Param from "../../domain/schema/param.ts"
import { openText, storeText } from "../../domain/text/text-file.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { runWorkOrFail } from "../../services/run-work.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { changeFiles, checkVersion, expectedVersion, filePath, mustBeWellFormed } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"

const editFields = {
  old_string: Param.text(""),
  new_string: Param.text(""),
  replace_all: Param.optional(Param.boolean("")),
}

const fileFields = { encoding: encodingLabel, expected_version: expectedVersion }
const multieditFields = { file_path: filePath, edits: Param.list(Param.object(editFields), ""), ...fileFields }

type EditArgs = Param.Args<typeof multieditFields>

/** With `numbered`, results name edits by their number. */
const planEdits = Effect.fnUntraced(function* (entry: Entry, args: EditArgs, numbered: boolean) {
  const edits = args.edits.map((one) => ({ oldText: one.old_string, newText: one.new_string, all: !!one.replace_all }))
  for (const [index, { oldText, newText }] of edits.entries()) {
    const prefix = numbered ? `edit ${index + 1}: ` : ""
    yield* mustBeWellFormed(`${prefix}old_string`, oldText)
    yield* mustBeWellFormed(`${prefix}new_string`, newText)
  }
  yield* checkVersion(entry, args.expected_version)
  const creates = entry.kind === "missing" && edits[0]?.oldText === ""
  const request = { edits, creates, numbered }
  const stored = creates ? Buffer.alloc(0) : yield* entry.read
  const file = yield* runWorkOrFail(openText(entry.path, stored, yield* namedEncoding(args.encoding)))
  const edited = yield* runWorkOrFail(applyEdits(file, request))
  const content = yield* runWorkOrFail(storeText(file, edited))
  // git refuses to patch through a link, so the diff names the real file.
  const name = (yield* Workspace).display(entry.real)
  return {
    changes: creates || !content.equals(stored) ? [{ _tag: "Write", entry, content } as const] : [],
    detail: (budget: Budget) => unifiedDiff(name, creates ? undefined : file.text, edited, budget),
    summary: [...describeEdits(file, request, edited), versionLine(content)],
  }
})

export const edit = defineTool({
  name: "edit",
  description:
    "Replace literal text in a file and get a diff. Copy old_string from view, without line numbers, with enough " +
    "context to be unique, or set replace_all. Line endings are kept. An empty old_string creates a new file.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: { file_path: filePath, ...editFields, ...fileFields },
  handler: (args) =>
    changeFiles([{ path: args.file_path }], ([entry]) => planEdits(entry, { ...args, edits: [args] }, false)),
})

export const multiedit = defineTool({
  name: "multiedit",
  description: "Make several edits to one file, all or none. Each works as in edit, on the result of those before it.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: multieditFields,
  handler: (args) =>
    args.edits.length === 0
      ? Effect.fail(new InvalidArguments({ problem: "edits is required: give at least one edit" }))
      : changeFiles([{ path: args.file_path }], ([entry]) => planEdits(entry, args, true)),
})
