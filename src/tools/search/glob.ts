/** The `glob` tool: files by name. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Search } from "../../services/search.ts"
import { explainPath, globAdvice } from "./advice.ts"
import { areaOf, areaParameters, paged, pagingParameters } from "./shared.ts"

export const glob = defineTool({
  name: "glob",
  description:
    "Find files by name, sorted by path. `*.go` matches at any depth; with a slash, as in `src/**/*.{ts,tsx}`, " +
    "the pattern is relative to path. Skips ignored files and symlinks unless it names them.",
  access: "read",
  parameters: { pattern: Param.string(""), ...areaParameters, ...pagingParameters },
  handler: Effect.fnUntraced(function* (args) {
    const search = yield* Search
    const area = yield* areaOf(args)
    const { text, isEmpty } = yield* paged(args, (paging) => search.glob(args.pattern, area, paging)).pipe(
      explainPath(args.path, "glob"),
    )
    return isEmpty ? text + (yield* globAdvice("pattern", args.pattern, area)) : text
  }),
})
