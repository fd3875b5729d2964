import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { LspPool } from "../../services/lsp.ts"
import { coverageNotes, NAME_CHARS, page } from "../lsp/report.ts"
import { notFound, several, symbolParameters, symbolQuery } from "./symbol.ts"

export const lspCallHierarchy = defineTool({
  name: "lsp_call_hierarchy",
  description: "A function's callers (incoming) or callees (outgoing), with the place of each call.",
  access: "read",
  parameters: {
    ...symbolParameters,
    direction: Param.choice(["incoming", "outgoing"], ""),
    offset: Param.optional(Param.integer("")),
  },
  handler: ({ direction, offset = 0, ...query }) =>
    Effect.gen(function* () {
      const { display } = yield* Workspace
      const { room } = yield* Call
      const found = yield* (yield* LspPool).calls(yield* symbolQuery(query), direction)
      const notes = yield* coverageNotes(found.coverage)
      if (found.symbols.length === 0) return [notFound(query, found), ...notes].join("\n")
      const incoming = direction === "incoming"
      const entries = found.symbols.flatMap(({ name, definition, calls }) => {
        const subject = `${name} (defined in ${display(definition.path)}, line ${definition.line})`
        if (!calls) return [`The server does not take ${subject} for a function. Use lsp_references.`]
        const title = `Calls ${incoming ? "to" : "from"} ${subject}:`
        if (calls.length === 0) return [`${title} none found`]
        return calls.map(({ at, other }, i) => {
          const who = excerpt(display(other.name), NAME_CHARS)
          const end = incoming ? `in ${who}` : `${who} (${display(other.path)}:${other.line})`
          return `${i === 0 ? `${title}\n` : ""}${display(at.path)}:${at.line}:${at.column} ${end}`
        })
      })
      const total = found.symbols.reduce((sum, { calls }) => sum + (calls?.length ?? 0), 0)
      return page(
        entries.slice(offset, offset + room),
        [...several(found), ...notes, `[${total} call(s)]`],
        room,
        offset,
      )
    }),
})
