import * as Effect from "effect/Effect"
import { Budget } from "../../domain/budget/budget.ts"
import { renderCoverage } from "../../domain/coverage/render.ts"
import * as Param from "../../domain/schema/param.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { type Diagnosis, LspPool, type Problem } from "../../services/lsp.ts"
import { page } from "./report.ts"

const MESSAGE_CHARS = 1000

const problemLine = ({ line, column, severity, message, source }: Problem): string =>
  `  ${line}:${column} ${severity}: ${excerpt(message, MESSAGE_CHARS)}${source ? ` (${source})` : ""}`

const hasError = (problems: ReadonlyArray<Problem>): number => Number(problems.some((p) => p.severity === "error"))

const render = (
  { checked, coverage }: Diagnosis,
  path: string,
  offset: number,
  display: (path: string) => string,
  room: number,
): string => {
  const caveats = renderCoverage(coverage, { display, budget: new Budget(room / 3) })
  const faulty = checked.filter(({ problems }) => problems.length > 0)
  if (checked.length === 0) {
    return [`Nothing was checked: ${display(path) || "."} has no files for a language server.`, ...caveats].join("\n")
  }
  if (faulty.length === 0) {
    if (caveats.length > 0)
      return [`Incomplete: nothing reported in the ${checked.length} file(s) checked.`, ...caveats].join("\n")
    const single = checked.length === 1 && checked[0]?.path === path
    return `No problems found ${single ? `in ${display(path)}` : `across ${checked.length} file(s)`}.`
  }
  const all = faulty
    .sort((a, b) => hasError(b.problems) - hasError(a.problems))
    .flatMap((file) => file.problems.map((problem) => ({ file, problem })))
  const entries = all
    .slice(offset, offset + room)
    .map(
      ({ file, problem }, i, rows) =>
        `${rows[i - 1]?.file === file ? "" : `${display(file.path)}\n`}${problemLine(problem)}`,
    )
  const total = `[${all.length} diagnostic(s) across ${faulty.length} file(s); ${checked.length} file(s) checked]`
  return page(entries, [...caveats, total], room, offset)
}

export const lspDiagnostics = defineTool({
  name: "lsp_diagnostics",
  description:
    "Compiler and type errors and warnings from a language server, for the files as they are on disk now. " +
    "Use it after changing code: it is faster than a build. Check the whole project to find broken callers.",
  access: "read",
  parameters: {
    file_path: Param.optional(Param.path("A file or folder. Default: the whole project")),
    offset: Param.optional(Param.integer("Diagnostics to skip")),
  },
  handler: ({ file_path = ".", offset = 0 }) =>
    Effect.gen(function* () {
      const { find, display } = yield* Workspace
      const path = yield* find(file_path)
      return render(yield* (yield* LspPool).diagnose(path), path, offset, display, (yield* Call).room)
    }),
})
