/** The `lsp_code_action` tool. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { listedRow } from "../../domain/symbols/code-action.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { Workspace } from "../../services/files.ts"
import { isEmpty, type SelectedCode, Symbols } from "../../services/symbols.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { filePath } from "../files/change.ts"
import { coverageNotes, renderPage } from "../paging.ts"
import { applyPlan } from "./apply-plan.ts"
import { retryIfChanged } from "./revise.ts"

const list = Effect.fnUntraced(function* (selection: SelectedCode, offset: number) {
  const { found, withheld, coverage } = yield* (yield* Symbols).codeActions(selection)
  const others = withheld > 0 ? `; ${withheld} more would run a command that is not only an edit` : ""
  const footer = [...(yield* coverageNotes(coverage)), `[${found.length} action(s)${others}]`]
  return yield* renderPage({ items: found, offset, row: listedRow, footer })
})

const apply = Effect.fnUntraced(function* (selection: SelectedCode, action: string) {
  const plan = yield* (yield* Symbols).planCodeAction(selection, action)
  if (isEmpty(plan))
    return [...(yield* coverageNotes(plan.coverage)), `The server has no edits for "${plan.title}".`].join("\n")
  return yield* applyPlan(plan, () => `Applied "${plan.title}".`, { showsDiffs: true })
}, retryIfChanged)

export const lspCodeAction = defineTool({
  name: "lsp_code_action",
  description:
    "List a language server's fixes for a file, or its fixes and refactorings for lines or text. " +
    "With action, apply one, all or none.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: {
    file_path: Param.alias("path", filePath),
    line: Param.optional(Param.integer("", { min: 1 })),
    end_line: Param.optional(Param.integer("", { min: 1 })),
    text: Param.optional(Param.string("Code to select")),
    action: Param.optional(Param.string("A title, or a kind such as source.organizeImports")),
    offset: Param.optional(Param.integer("")),
  },
  handler: ({ file_path, line, end_line: endLine, text, action, offset = 0 }) =>
    Effect.gen(function* () {
      if (endLine !== undefined && (line === undefined || endLine < line)) {
        return yield* new InvalidArguments({ problem: "end_line needs a line that is not after it" })
      }
      const selection = { path: yield* (yield* Workspace).find(file_path), line, endLine, text }
      return yield* action === undefined ? list(selection, offset) : apply(selection, action.trim())
    }),
})
