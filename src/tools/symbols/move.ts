/** The `lsp_move` tool. */
import * as Effect from "effect/Effect"
import { isComplete } from "../../domain/coverage/coverage.ts"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Workspace } from "../../services/files.ts"
import { Symbols } from "../../services/symbols.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { applyPlan } from "./apply-plan.ts"
import { retryIfChanged } from "./revise.ts"

export const lspMove = defineTool({
  name: "lsp_move",
  description: "Move or rename a file or folder and update its imports, all or none.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: { path: Param.alias("file_path", Param.path("")), new_path: Param.path("") },
  handler: ({ path, new_path }) =>
    Effect.gen(function* () {
      const { find, resolve } = yield* Workspace
      const plan = yield* (yield* Symbols).planMove({ from: yield* find(path), to: resolve(new_path) })
      const ending = isComplete(plan.coverage) ? "" : " Uses of the old path may remain: see above."
      return yield* applyPlan(
        plan,
        (counts) => `The server updated ${plan.files.length > 0 ? counts : "no imports"}.${ending}`,
      )
    }).pipe(retryIfChanged),
})
