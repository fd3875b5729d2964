import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { head, tail } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import type { Reference } from "../../services/symbols.ts"
import { coverageNotes, page } from "../lsp/report.ts"
import { notFound, resolveSymbol, several, symbolParameters } from "./symbol.ts"

const CONTEXT_CHARS = 100

/** The line, a long one clipped around the reference. */
const around = ({ text, column }: Reference): string => {
  const before = text.slice(0, column - 1).trimStart()
  const after = text.slice(column - 1).trimEnd()
  return (
    (before.length > CONTEXT_CHARS ? `…${tail(before, CONTEXT_CHARS)}` : before) +
    (after.length > CONTEXT_CHARS ? `${head(after, CONTEXT_CHARS)}…` : after)
  )
}

export const lspReferences = defineTool({
  name: "lsp_references",
  description:
    "Every use of a symbol in the project, from a language server. Unlike grep, it skips comments and lists " +
    "symbols that share a name apart; path and line pick one. Use it before changing a signature.",
  access: "read",
  parameters: { ...symbolParameters, offset: Param.optional(Param.integer("References to skip")) },
  handler: ({ offset = 0, ...query }) =>
    Effect.gen(function* () {
      const { display } = yield* Workspace
      const { room } = yield* Call
      const found = yield* resolveSymbol(query)
      const { symbols } = found
      const notes = yield* coverageNotes(found.coverage)
      if (symbols.length === 0) return [notFound(query, found), ...notes].join("\n")

      const all = symbols.flatMap((symbol) => symbol.references.map((reference) => ({ symbol, reference })))
      const entries = all.slice(offset, offset + room).map(({ symbol, reference }, i, rows) => {
        const { name, definition, references } = symbol
        const count = symbols.length > 1 ? `, ${references.length} of them` : ""
        const title = `${i > 0 ? "\n" : ""}References to ${name} (defined in ${display(definition.path)}, line ${definition.line})${count}:\n`
        const row = `${display(reference.path)}:${reference.line}:${reference.column} ${around(reference)}`
        return rows[i - 1]?.symbol === symbol ? row : title + row
      })
      const footer = [...several(found), ...notes, `[${all.length} reference(s)]`]
      return page(entries, footer, room, offset)
    }),
})
