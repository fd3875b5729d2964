/** The `lsp_rename` tool. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import { combine, isComplete } from "../../domain/coverage/coverage.ts"
import * as Param from "../../domain/schema/param.ts"
import { EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool, type ToolFailure } from "../../mcp/tool.ts"
import type { Call } from "../../services/call.ts"
import type { Diagnostics } from "../../services/diagnostics.ts"
import { Workspace } from "../../services/files.ts"
import type { LspPool } from "../../services/lsp.ts"
import { type RenamePlan, type Resolution, type ResolvedSymbol, Symbols } from "../../services/symbols.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { coverageNotes } from "../paging.ts"
import { applyPlan, undoPlan } from "./apply-plan.ts"
import { retryIfChanged } from "./revise.ts"
import { NAME_CHARS, notFound, type SymbolArguments, symbolParameters, symbolQuery } from "./symbol.ts"

const NAMED_FILES = 5
const WARNING_CHARS = 1000

class RenameRefused extends Data.TaggedError("RenameRefused")<{ readonly cause: EditRefused }> {
  override get message(): string {
    return `nothing was renamed: ${this.cause.reason}`
  }
}

type Renaming<A> = Effect.Effect<A, ToolFailure, Workspace | Call | Diagnostics | Symbols | LspPool>

/** The one symbol that the query names, with all its references. */
const onlySymbol = (query: SymbolArguments, found: Resolution): Renaming<ResolvedSymbol> =>
  Effect.gen(function* () {
    const { display } = yield* Workspace
    const { warnings } = found.coverage
    const [symbol, second] = found.symbols
    if (second) {
      const rows = found.symbols.map(({ name, definition: { path, line } }) => `\n${display(path)}:${line} ${name}`)
      return yield* new EditRefused({
        reason: `"${query.symbol}" is ambiguous. Pick one with path and line, or qualify the name:${rows.join("")}`,
      })
    }
    if (warnings.length > 0) {
      const reason = `some uses may be missing: ${excerpt(warnings.join(" "), WARNING_CHARS)}`
      return yield* new EditRefused({ reason })
    }
    if (symbol) return symbol
    const reason = [notFound(query, found), ...(yield* coverageNotes(found.coverage))].join("\n")
    return yield* new EditRefused({ reason })
  })

const commit = (plan: RenamePlan, found: Resolution, name: string, newName: string): Renaming<string> =>
  Effect.gen(function* () {
    const { display } = yield* Workspace
    const unsearched = found.coverage.gaps.filter(({ cause }) => cause !== "holds the name")
    const coverage = combine([plan.coverage, { gaps: unsearched, warnings: [] }])
    const reusing = [...new Set(plan.possibleClashes.others.map(({ path }) => display(path)))]
    const names = reusing.slice(0, NAMED_FILES).join(", ") + (reusing.length > NAMED_FILES ? ", …" : "")
    const reuseNote = reusing.length > 0 ? [`[${newName} was already in use in ${names}]`] : []
    const ending = isComplete(coverage) ? "" : " Uses may remain: see above."
    const summarize = (counts: string): string =>
      [...reuseNote, `Renamed ${name} to ${newName}: ${counts}.${ending}`].join("\n")
    return yield* applyPlan({ ...plan, coverage }, summarize)
  })

/** Takes the rename back if one name now hides the other. Gives a note if that could not be checked or undone. */
const undoIfClashing = (plan: RenamePlan, newName: string): Renaming<string> =>
  Effect.gen(function* () {
    if (plan.possibleClashes.others.length === 0) return ""
    const { display } = yield* Workspace
    const answer = yield* Effect.either((yield* Symbols).findClash(plan.possibleClashes))
    if (Either.isLeft(answer)) return `\n[Check that neither ${newName} hides the other]`
    if (Option.isNone(answer.right)) return ""
    const { path, line } = answer.right.value
    const other = `the ${newName} at ${display(path)}:${line}`
    const isUndone = plan.moves.length === 0 && (yield* Effect.isSuccess(undoPlan(plan)))
    if (!isUndone) return `\n[The new name clashes with ${other}: one hides the other]`
    return yield* new EditRefused({
      reason: `the new name would clash with ${other}, and one would hide the other. Choose another name.`,
    })
  })

export const lspRename = defineTool({
  name: "lsp_rename",
  description:
    "Rename a symbol and its uses in every file, or in none. If several have the name, path and line pick one.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: {
    ...symbolParameters,
    new_name: Param.matching(
      "",
      `a name of at most ${NAME_CHARS} characters`,
      (name) => name.length <= NAME_CHARS && name.isWellFormed(),
    ),
  },
  handler: ({ new_name, ...query }) =>
    Effect.gen(function* () {
      const symbols = yield* Symbols
      const newName = new_name.trim()
      const found = yield* symbols.resolve(yield* symbolQuery(query))
      const symbol = yield* onlySymbol(query, found)
      const plan = yield* symbols.planRename(symbol, newName, found.unexplained)
      const result = yield* commit(plan, found, symbol.name, newName)
      return result + (yield* undoIfClashing(plan, newName))
    }).pipe(
      retryIfChanged,
      Effect.mapError((cause) => (cause instanceof EditRefused ? new RenameRefused({ cause }) : cause)),
    ),
})
