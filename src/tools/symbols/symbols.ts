/** The `lsp_symbols` tool. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import type { Declared } from "../../domain/symbols/declaration.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { Workspace } from "../../services/files.ts"
import { Symbols } from "../../services/symbols.ts"
import { coverageNotes, renderPage } from "../paging.ts"
import { NAME_CHARS } from "./symbol.ts"

/** Leaves out anonymous functions, whose named functions take their place, and the variables of all functions. */
const withoutLocals = (symbols: ReadonlyArray<Declared>): ReadonlyArray<Declared> => {
  /** By the server's depth, what holds for the members of the latest symbol. */
  const levels: Array<{ readonly isCode: boolean; readonly depth: number }> = []
  return symbols.flatMap((symbol) => {
    const { isCode, depth } = levels[symbol.depth - 1] ?? { isCode: false, depth: 0 }
    const isShown = !symbol.isAnonymous && (!isCode || /^(function|method|class)$/.test(symbol.kind))
    levels[symbol.depth] = {
      isCode: isCode || /^(function|method|constructor)$/.test(symbol.kind),
      depth: isShown ? depth + 1 : depth,
    }
    return isShown ? [{ ...symbol, depth }] : []
  })
}

const row = ({ depth, kind, label, line, lastLine }: Declared): string => {
  const lines = lastLine > line ? `lines ${line}-${lastLine}` : `line ${line}`
  const title = kind === "impl" ? label : `${kind} ${label}`
  return `${"  ".repeat(depth)}${excerpt(title, NAME_CHARS)} (${lines})`
}

export const lspSymbols = defineTool({
  name: "lsp_symbols",
  description: "A file's outline with line ranges, or with query, the project's declarations whose name matches.",
  access: "read",
  parameters: {
    file_path: Param.alias("path", Param.optional(Param.path(""))),
    query: Param.optional(Param.string("A name or part of one")),
    depth: Param.optional(Param.integer("Levels of the outline", { min: 1 })),
    offset: Param.optional(Param.integer("")),
  },
  handler: ({ file_path, query, depth = Infinity, offset = 0 }) =>
    Effect.gen(function* () {
      const { find, display } = yield* Workspace
      const service = yield* Symbols
      const target = yield* find(file_path ?? ".")
      if (query?.trim()) {
        const { found, coverage } = yield* service.findSymbols(target, query.trim())
        return yield* renderPage({
          items: found,
          offset,
          row: ({ path, line, kind, name }) => `${display(path)}:${line} ${kind} ${excerpt(name, NAME_CHARS)}`,
          footer: [...(yield* coverageNotes(coverage)), `[${found.length} symbol(s)]`],
        })
      }
      if (file_path === undefined) return yield* new InvalidArguments({ problem: "file_path or query is required" })
      const all = withoutLocals((yield* service.outline(target)).symbols)
      const symbols = all.filter((symbol) => symbol.depth < depth)
      const deeper = all.length > symbols.length ? `, and ${all.length - symbols.length} deeper` : ""
      const total = `[${symbols.length} symbol(s) in ${display(target)}${deeper}]`
      return yield* renderPage({ items: symbols, offset, row, footer: [total] })
    }),
})
