import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { type Extent, extentsOf } from "../../domain/symbols/declaration.ts"
import { ACTIONS, declarationEdit } from "../../domain/symbols/declaration-edit.ts"
import { endsWithParts, nameParts, sourceLines } from "../../domain/symbols/name.ts"
import * as Param from "../../mcp/param.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { LspPool } from "../../services/lsp-pool.ts"
import type { FileOutline } from "../../services/lsp-symbols.ts"
import { Workspace } from "../../services/workspace.ts"
import { excerpt } from "../../text/clip.ts"
import { syntaxOf } from "../../text/syntax.ts"
import { changeFiles, filePath, mustBeWellFormed, versionLine } from "../files/change.ts"
import { NAME_CHARS } from "./report.ts"
import { afresh, revise } from "./revise.ts"

const CANDIDATES = 25
const DONE = { replace: "Replaced", add_before: "Added before", add_after: "Added after", delete: "Deleted" }

class NoSingleDeclaration extends Data.TaggedError("NoSingleDeclaration")<{
  readonly symbol: string
  readonly path: string
  readonly problem: string
}> {
  override get message(): string {
    return `nothing was changed: "${excerpt(this.symbol, NAME_CHARS)}" in ${this.path} ${this.problem}`
  }
}

/** The declaration, or what keeps it from being one. */
const pick = (
  { text, symbols }: FileOutline,
  path: string,
  symbol: string,
  line: number | undefined,
): Extent | string => {
  const parts = nameParts(symbol)
  const named = parts.length > 0 ? symbols.filter(({ chain }) => endsWithParts(chain, parts)) : []
  // A name in full means the outer symbol, which has no other.
  const exact = line === undefined ? named.filter(({ chain }) => chain.length === parts.length) : []
  const chosen = exact.length > 0 ? exact : named
  if (chosen.length > CANDIDATES * 4) return `has ${chosen.length} declarations. Qualify the name.`
  const lineOf = (offset: number): number => sourceLines(text.slice(0, offset)).length
  const all = [...new Set(chosen.map(({ chain }) => chain.join(".")))].flatMap((name) => {
    const group = chosen.filter(({ chain }) => chain.join(".") === name)
    return extentsOf(text, syntaxOf(path), group, symbols).map((extent) => ({ name, extent }))
  })
  const found = all.filter(
    ({ extent }) => line === undefined || (lineOf(extent.lead) <= line && line <= lineOf(extent.end)),
  )
  if (found[0] && found.length === 1) return found[0].extent
  if (all.length === 0) return "was not found. lsp_symbols lists what the file declares."
  const rows = all.slice(0, CANDIDATES).map(({ name, extent }) => `\nline ${lineOf(extent.start)}: ${name}`)
  return `${found.length > 0 ? "is ambiguous" : `is not at line ${line}`}. Pick one with line, or qualify the name:${rows.join("")}`
}

export const lspReplaceSymbol = defineTool({
  name: "lsp_replace_symbol",
  description:
    "Replace, add beside or delete a declaration by name. Give it whole, with decorators, export and overloads; " +
    "it is indented to fit. The comment above stays unless you give one.",
  access: "destroy",
  parameters: {
    symbol: Param.string("A name, or Class.method"),
    file_path: Param.alias("path", filePath),
    replacement: Param.optional(Param.string("")),
    action: Param.optional(Param.choice(ACTIONS, "")),
    line: Param.optional(Param.integer("", { min: 1 })),
  },
  handler: ({ symbol, file_path: path, replacement = "", action = "replace", line }) =>
    Effect.gen(function* () {
      if (action !== "delete" && replacement.trim() === "") {
        return yield* new InvalidArguments({
          problem: `replacement is required for ${action}. To remove the symbol, pass action=delete`,
        })
      }
      yield* mustBeWellFormed("replacement", replacement)
      const outline = yield* (yield* LspPool).outline((yield* Workspace).resolve(path))
      const extent = pick(outline, path, symbol, line)
      if (typeof extent === "string") return yield* new NoSingleDeclaration({ symbol, path, problem: extent })
      if (extent.shared) {
        return yield* new NoSingleDeclaration({
          symbol,
          path,
          problem: "shares its statement with other code. Use edit.",
        })
      }
      const edit = declarationEdit(outline.text, syntaxOf(path), extent, action, replacement)
      return yield* changeFiles([{ path }], ([entry]) =>
        Effect.gen(function* () {
          const { content, diff } = yield* revise(entry, outline.text, [edit])
          const same = content.equals(yield* entry.read)
          return {
            changes: same ? [] : [{ _tag: "Write", entry, content } as const],
            detail: diff,
            summary: [
              same ? "[The content is the same as before.]" : `${DONE[action]} ${symbol} in ${entry.path}`,
              versionLine(content),
            ],
          }
        }),
      )
    }).pipe(afresh),
})
