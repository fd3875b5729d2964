/** The `lsp_diagnostics` tool. */
import * as Effect from "effect/Effect"
import type { Problem } from "../../domain/lsp/problems.ts"
import * as Param from "../../domain/schema/param.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { type Checked, Diagnostics } from "../../services/diagnostics.ts"
import { Workspace } from "../../services/files.ts"
import { coverageNotes, renderPage } from "../paging.ts"

const MESSAGE_CHARS = 1000

const problemLine = ({ line, column, severity, message, source }: Problem): string =>
  `  ${line}:${column} ${severity}: ${excerpt(message, MESSAGE_CHARS)}${source ? ` (${source})` : ""}`

const hasError = (problems: ReadonlyArray<Problem>): number => Number(problems.some((p) => p.severity === "error"))

/** The answer when there is no problem to list. Only a complete check is called clean. */
const cleanResult = (checked: ReadonlyArray<Checked>, isComplete: boolean, path: string, name: string): string => {
  if (checked.length === 0) return `Nothing was checked: ${name || "."} has no files for a language server.`
  if (!isComplete) return `Incomplete: nothing reported in the ${checked.length} file(s) checked.`
  const isOneFile = checked.length === 1 && checked[0]?.path === path
  return isOneFile ? `No problems found in ${name}.` : `No problems found across ${checked.length} file(s).`
}

export const lspDiagnostics = defineTool({
  name: "lsp_diagnostics",
  description:
    "Compiler and type errors and warnings from a language server, for the files as they are on disk now. " +
    "Use it after changing code: it is faster than a build. Check the whole project to find broken callers.",
  access: "read",
  parameters: {
    file_path: Param.optional(Param.path("A file or folder. Default: the whole project")),
    since: Param.optional(Param.integer("Only what is new from this step of changes on", { min: 1 })),
    offset: Param.optional(Param.integer("Diagnostics to skip")),
  },
  handler: ({ file_path = ".", since, offset = 0 }) =>
    Effect.gen(function* () {
      const { find, display } = yield* Workspace
      const path = yield* find(file_path)
      const diagnostics = yield* Diagnostics
      const { checked, coverage, olderCount } = yield* diagnostics.diagnose(path, since)
      const notes = [...(yield* coverageNotes(coverage))]
      const files = checked.filter(({ problems }) => problems.length > 0)
      if (olderCount) notes.push(`[${olderCount} diagnostic(s) from before step ${since} not shown]`)
      if (files.length === 0) {
        const verdict = olderCount
          ? `Nothing new in the ${checked.length} file(s) checked.`
          : cleanResult(checked, notes.length === 0, path, display(path))
        return [verdict, ...notes].join("\n")
      }

      files.sort((a, b) => hasError(b.problems) - hasError(a.problems))
      const items = files.flatMap((file) => file.problems.map((problem) => ({ file, problem })))
      const total = `[${items.length} diagnostic(s) across ${files.length} file(s); ${checked.length} file(s) checked]`
      return yield* renderPage({
        items,
        offset,
        row: ({ file, problem }, previous) => {
          const heading = previous?.file === file ? "" : `${display(file.path)}\n`
          return heading + problemLine(problem)
        },
        footer: [...notes, total],
      })
    }),
})
