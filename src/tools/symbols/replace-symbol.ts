import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { versionLine } from "../../domain/files/version.ts"
import * as Param from "../../domain/schema/param.ts"
import { type Extent, startOfComments } from "../../domain/symbols/declaration.ts"
import { ACTIONS, declarationEdit, EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { lineAt, nameParts } from "../../domain/symbols/name.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { Workspace } from "../../services/files.ts"
import { runWork } from "../../services/run-work.ts"
import { type Declarations, type SymbolQuery, Symbols } from "../../services/symbols.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { changeFiles, filePath, mustBeWellFormed } from "../files/change.ts"
import { retryIfChanged, revise } from "./revise.ts"
import { NAME_CHARS } from "./symbol.ts"

const LISTED_DECLARATIONS = 25
const MAX_DECLARATIONS = 100
const DONE = { replace: "Replaced", add_before: "Added before", add_after: "Added after", delete: "Deleted" }
const OBSTACLES = {
  shared: "shares its statement with other code. Use edit.",
  unclear: "has no start and end that the language server can give for certain. Use edit.",
}

const pickDeclaration = (
  { source, found }: Declarations,
  { symbol, path, line }: SymbolQuery,
): Either.Either<Extent, EditRefused> => {
  const refuse = (problem: string): Either.Either<never, EditRefused> =>
    Either.left(new EditRefused({ reason: `"${excerpt(symbol, NAME_CHARS)}" in ${path} ${problem}` }))
  // A name in full means the outer symbol, which has no other.
  const inFull = line === undefined ? found.filter(({ chain }) => chain.length === nameParts(symbol).length) : []
  const named = inFull.length > 0 ? inFull : found
  if (named.length === 0) return refuse("was not found. lsp_symbols lists what the file declares.")
  if (named.length > MAX_DECLARATIONS) return refuse(`has ${named.length} declarations. Qualify the name.`)

  const isAtLine = (extent: Extent): boolean =>
    line === undefined ||
    (lineAt(source.text, startOfComments(source, extent)) <= line && line <= lineAt(source.text, extent.end))
  const [first, second] = named.map(({ extent }) => extent).filter(isAtLine)
  if (first && !second) return first.obstacle ? refuse(OBSTACLES[first.obstacle]) : Either.right(first)

  const rows = named
    .slice(0, LISTED_DECLARATIONS)
    .map(({ chain, extent }) => `\nline ${lineAt(source.text, extent.start)}: ${chain.join(".")}`)
  const problem = second ? "is ambiguous" : `is not at line ${line}`
  return refuse(`${problem}. Pick one with line, or qualify the name:${rows.join("")}`)
}

export const lspReplaceSymbol = defineTool({
  name: "lsp_replace_symbol",
  description:
    "Replace, add beside or delete a declaration by name. Give it whole, with decorators, export and overloads; " +
    "it is indented to fit. The comment above stays unless you give one.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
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
      const file = yield* (yield* Workspace).find(path)
      const declarations = yield* (yield* Symbols).declarations(file, symbol)
      const { source } = declarations
      const extent = yield* pickDeclaration(declarations, { symbol, path, line })
      const planned = yield* runWork(declarationEdit(source, extent, action, replacement))
      const edit = yield* planned
      return yield* changeFiles([{ path }], ([entry]) =>
        Effect.gen(function* () {
          const { content, diff } = yield* revise(entry, source.text, [edit])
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
    }).pipe(retryIfChanged),
})
