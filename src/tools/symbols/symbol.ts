/** How a tool names a symbol. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { Workspace } from "../../services/files.ts"
import type { Resolution, ResolvedSymbol, SymbolQuery } from "../../services/symbols.ts"

const SYMBOL_CHARS = 500
/** The most of a name that a result quotes. */
export const NAME_CHARS = 200

/** What a copied declaration has before its name. */
const KEYWORDS =
  /^(?:(?:export|pub|async|def|func|fn|function|class|interface|struct|enum|type|const|let|var) )+(?=[\p{L}_$])/u

export const symbolParameters = {
  symbol: Param.string("A name, or Class.method"),
  path: Param.alias("file_path", Param.optional(Param.path("A file or folder that declares or uses it"))),
  line: Param.optional(Param.integer("Its line in that file, from 1", { min: 1 })),
}

export type SymbolArguments = Param.Args<typeof symbolParameters>

export const symbolQuery = (args: SymbolArguments): Effect.Effect<SymbolQuery, InvalidArguments, Workspace> =>
  Effect.gen(function* () {
    const { symbol, path, line } = args
    const name = symbol.trim().replace(KEYWORDS, "")
    if (name === "") return yield* new InvalidArguments({ problem: "symbol is required" })
    if (name.length > SYMBOL_CHARS || /[\0\r\n]/.test(name)) {
      return yield* new InvalidArguments({ problem: `symbol must be one name of at most ${SYMBOL_CHARS} characters` })
    }
    if (line !== undefined && path === undefined) {
      return yield* new InvalidArguments({ problem: "path is required with line" })
    }
    return { symbol: name, path: yield* (yield* Workspace).find(path ?? "."), line }
  })

export const withDefinition = (
  { name, definition }: Pick<ResolvedSymbol, "name" | "definition">,
  display: (path: string) => string,
): string => `${name} (defined in ${display(definition.path)}, line ${definition.line})`

export const ambiguityNote = ({ symbols }: Resolution<unknown>): ReadonlyArray<string> =>
  symbols.length > 1 ? [`[${symbols.length} symbols have this name: path and line pick one]`] : []

/** What to say when a query resolved to no symbol. */
export const notFound = ({ symbol, path, line }: SymbolArguments, found: Resolution<unknown>): string => {
  const where = `${path ?? "the project"}${line === undefined ? "" : ` at line ${line}`}`
  if (found.coverage.warnings.length > 0) return `Incomplete: "${symbol}" could not be resolved in ${where} yet.`
  if (line !== undefined && found.mentions === 0)
    return `Symbol "${symbol}" not found in ${where}. The name is not written on that line, counting from 1, or no language server handles the file. Correct line, or leave it out.`
  const hint =
    found.mentions > 0
      ? `The name is written ${found.mentions} time(s), but in comments, strings, unresolved code or with another qualifier.`
      : "No source file there that a language server handles has that name."
  return `Symbol "${symbol}" not found in ${where}. ${hint} Use grep to search the text.`
}
