/** The `lsp_references` tool. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { excerpt, head, tail } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Workspace } from "../../services/files.ts"
import { type Reference, Symbols } from "../../services/symbols.ts"
import { coverageNotes, renderPage } from "../paging.ts"
import { ambiguityNote, NAME_CHARS, notFound, symbolParameters, symbolQuery, withDefinition } from "./symbol.ts"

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
  parameters: {
    ...symbolParameters,
    implementations: Param.optional(Param.boolean("List only what implements it")),
    offset: Param.optional(Param.integer("References to skip")),
  },
  handler: ({ implementations, offset = 0, ...query }) =>
    Effect.gen(function* () {
      const { display } = yield* Workspace
      const service = yield* Symbols
      const found = yield* (implementations ? service.implementations : service.resolve)(yield* symbolQuery(query))
      const { symbols } = found
      const notes = yield* coverageNotes(found.coverage)
      if (symbols.length === 0) return [notFound(query, found), ...notes].join("\n")

      const [title, noun] = implementations ? ["Implementations of", "implementation"] : ["References to", "reference"]
      const without = symbols.filter(({ references }) => references.length === 0)
      const noneFound = without.map((symbol) => `${title} ${withDefinition(symbol, display)}: none found`)
      const items = symbols.flatMap((symbol) => symbol.references.map((reference) => ({ symbol, reference })))
      return yield* renderPage({
        items,
        offset,
        row: ({ symbol, reference }, previous) => {
          const owner = reference.owner ? `(in ${excerpt(reference.owner, NAME_CHARS)}) ` : ""
          const row = `${display(reference.path)}:${reference.line}:${reference.column} ${owner}${around(reference)}`
          if (previous?.symbol === symbol) return row
          const count = symbols.length > 1 ? `, ${symbol.references.length} of them` : ""
          return `${previous ? "\n" : ""}${title} ${withDefinition(symbol, display)}${count}:\n${row}`
        },
        footer: [...noneFound, ...ambiguityNote(found), ...notes, `[${items.length} ${noun}(s)]`],
      })
    }),
})
