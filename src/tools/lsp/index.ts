/** The `lsp_restart` tool. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { LspPool } from "../../services/lsp.ts"

export const lspRestart = defineTool({
  name: "lsp_restart",
  description:
    "Restart language servers. Needed only if one is stuck, or after a change outside the workspace, such as a new " +
    "toolchain: changes to files and crashes are handled without it.",
  access: "read",
  parameters: { name: Param.optional(Param.string("The server, such as gopls or pyright. Default: all")) },
  handler: ({ name }) =>
    Effect.gen(function* () {
      const stopped = yield* (yield* LspPool).restart(name)
      if (stopped.length > 0) return `Restarted language server(s): ${stopped.join(", ")}. Each will start on next use.`
      return name === undefined
        ? "No language servers were running; they will start on next use."
        : `Language server "${name}" was not running; it will start on next use.`
    }),
})
