import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { applyEdits, describeEdits, type EditRequest } from "../../domain/edit/edit-file.ts"
import { unifiedDiff } from "../../domain/edit/unified-diff.ts"
import { versionLine } from "../../domain/files/version.ts"
import * as Param from "../../domain/schema/param.ts"
import type { Encoding } from "../../domain/text/legacy-encoding.ts"
import { openText, storeText } from "../../domain/text/text-file.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { runWorkOrFail } from "../../services/run-work.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { changeFiles, checkVersion, expectedVersion, filePath, mustBeWellFormed } from "./change.ts"
import { encodingLabel, namedEncoding } from "./encoding.ts"
import { asCells, mustBeNotebook, planCellEdits, rawJson, rawNote } from "./notebook.ts"

const editFields = {
  old_string: Param.text(""),
  new_string: Param.text(""),
  replace_all: Param.optional(Param.boolean("")),
}

const fileFields = { encoding: encodingLabel, raw: rawJson, expected_version: expectedVersion }
const multieditFields = { file_path: filePath, edits: Param.list(Param.object(editFields), ""), ...fileFields }

type EditArgs = Param.Args<typeof multieditFields>

/** `name` is the file's name in the diff. */
const planTextEdits = Effect.fnUntraced(function* (
  entry: Entry,
  request: EditRequest,
  name: string,
  encoding?: Encoding,
) {
  const { creates } = request
  const stored = creates ? Buffer.alloc(0) : yield* entry.read
  const file = yield* runWorkOrFail(openText(entry.path, stored, encoding))
  const edited = yield* runWorkOrFail(applyEdits(file, request))
  const content = yield* runWorkOrFail(storeText(file, edited))
  return {
    changes: creates || !content.equals(stored) ? [{ _tag: "Write", entry, content } as const] : [],
    detail: (budget: Budget) => unifiedDiff(name, creates ? undefined : file.text, edited, budget),
    summary: [...describeEdits(file, request, edited), versionLine(content)],
  }
})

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
  // git refuses to patch through a link, so the diff names the real file.
  const name = (yield* Workspace).display(entry.real)
  const asText = planTextEdits(entry, request, name, yield* namedEncoding(args.encoding))
  if (!asCells(entry, args.raw)) return yield* asText
  if (creates && edits[0]?.newText.trimStart().startsWith("{"))
    return yield* Effect.tap(asText, ({ changes }) =>
      Effect.forEach(changes, ({ content }) => mustBeNotebook(entry, content)),
    )
  return yield* Effect.catchTag(planCellEdits(entry, request, name), "NotANotebook", ({ problem }) =>
    Effect.map(asText, (plan) => ({ ...plan, summary: [rawNote(problem), ...plan.summary] })),
  )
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
