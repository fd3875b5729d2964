/** The `lsp_definition` tool. */
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { head } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { type Described, Symbols } from "../../services/symbols.ts"
import { coverageNotes } from "../paging.ts"
import { ambiguityNote, notFound, symbolParameters, symbolQuery } from "./symbol.ts"

const SOURCE_LINES = 60
const LINE_CHARS = 300
const HOVER_CHARS = 2000

const ELLIPSIS = " … "

const renderSource = (title: string, { first, lines }: Described["sources"][number], budget: Budget): string => {
  const rows = lines.slice(0, SOURCE_LINES).map((line, index) => {
    const clipped = line.length > LINE_CHARS ? `${head(line, LINE_CHARS)}…` : line
    return `${first + index}|${clipped}`
  })
  const withRows = (count: number): string => {
    const notice = count < lines.length ? [`[Goes on to line ${first + lines.length - 1}: use view]`] : []
    return [title, ...rows.slice(0, count), ...notice].join("\n")
  }
  return withRows(budget.mostThatFit(rows.length, withRows))
}

/** Each part leaves room for the blank line that follows it. */
const renderSymbol = (
  { name, sources, hover }: Described,
  display: (path: string) => string,
  budget: Budget,
): string => {
  const hoverBudget = budget.share(1 / 3).atMost(HOVER_CHARS)
  const about = hoverBudget.clipMiddle(hover, () => ELLIPSIS)
  const eachSource = budget.less(about).share(1 / sources.length)
  const blocks = sources.map((source) => {
    const title = `${display(source.place.path)}:${source.place.line} ${name}`
    return renderSource(title, source, eachSource.less("\n\n"))
  })
  return [...blocks, about].filter(Boolean).join("\n\n")
}

export const lspDefinition = defineTool({
  name: "lsp_definition",
  description:
    "Where a symbol is defined, with its source, type and documentation. For a library's, give a path that uses it.",
  access: "read",
  parameters: symbolParameters,
  handler: (query) =>
    Effect.gen(function* () {
      const { display } = yield* Workspace
      const found = yield* (yield* Symbols).define(yield* symbolQuery(query))
      const footer = [...ambiguityNote(found), ...(yield* coverageNotes(found.coverage))]
      if (found.symbols.length === 0) return [notFound(query, found), ...footer].join("\n")
      const budget = (yield* Call).budget.less("\n", footer.join("\n"))
      const eachSymbol = budget.share(1 / found.symbols.length).less("\n\n")
      const body = found.symbols.map((symbol) => renderSymbol(symbol, display, eachSymbol)).join("\n\n")
      return [budget.clipMiddle(body, () => ELLIPSIS), ...footer].join("\n")
    }),
})
