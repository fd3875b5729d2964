/** The `lsp_call_hierarchy` tool. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Workspace } from "../../services/files.ts"
import { type Calls, type Direction, Symbols } from "../../services/symbols.ts"
import { coverageNotes, renderPage } from "../paging.ts"
import { ambiguityNote, NAME_CHARS, notFound, symbolParameters, symbolQuery, withDefinition } from "./symbol.ts"

const rowsOf = (symbol: Calls, direction: Direction, display: (path: string) => string): ReadonlyArray<string> => {
  const subject = withDefinition(symbol, display)
  if (!symbol.calls) return [`The server does not take ${subject} for a function. Use lsp_references.`]
  const title = `Calls ${direction === "incoming" ? "to" : "from"} ${subject}:`
  if (symbol.calls.length === 0) return [`${title} none found`]
  return symbol.calls.map(({ at, other }, index) => {
    const name = excerpt(display(other.name), NAME_CHARS)
    const otherEnd = direction === "incoming" ? `in ${name}` : `${name} (${display(other.path)}:${other.line})`
    const row = `${display(at.path)}:${at.line}:${at.column} ${otherEnd}`
    return index === 0 ? `${title}\n${row}` : row
  })
}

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
      const found = yield* (yield* Symbols).calls(yield* symbolQuery(query), direction)
      const notes = yield* coverageNotes(found.coverage)
      if (found.symbols.length === 0) return [notFound(query, found), ...notes].join("\n")
      const items = found.symbols.flatMap((symbol) => rowsOf(symbol, direction, display))
      const total = found.symbols.reduce((sum, { calls }) => sum + (calls?.length ?? 0), 0)
      const footer = [...ambiguityNote(found), ...notes, `[${total} call(s)]`]
      return yield* renderPage({ items, offset, row: (text) => text, footer })
    }),
})
