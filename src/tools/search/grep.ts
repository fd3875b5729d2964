import * as Effect from "effect/Effect"
import * as Param from "../../mcp/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Search } from "../../services/search.ts"
import { explainPath, globAdvice, patternAdvice } from "./advice.ts"
import { areaOf, areaParameters, NO_MATCHES, paged, pagingParameters } from "./shared.ts"

const MAX_CONTEXT = 200

export const grep = defineTool({
  name: "grep",
  description:
    "Search a folder or file by regex (ripgrep syntax: a|b, \\( for a bracket). Gives path:line:text. " +
    "Skips .git, node_modules, ignored and binary files, and symlinks.",
  access: "read",
  parameters: {
    pattern: Param.string(""),
    ...areaParameters,
    include: Param.optional(Param.string("File glob: *.{ts,tsx}. With a slash, relative to path")),
    literal_text: Param.optional(Param.boolean("Not a regex")),
    ignore_case: Param.optional(Param.boolean("")),
    multiline: Param.optional(Param.boolean(". and \\n match line breaks")),
    context: Param.optional(Param.integer("Lines around a hit", { max: MAX_CONTEXT })),
    files_only: Param.optional(Param.boolean("")),
    ...pagingParameters,
  },
  handler: Effect.fnUntraced(function* (args) {
    const search = yield* Search
    const query = {
      ...(yield* areaOf(args)),
      pattern: args.pattern,
      include: args.include,
      literal: args.literal_text,
      ignoreCase: args.ignore_case,
      multiline: args.multiline,
      context: args.files_only ? 0 : args.context,
      filesOnly: args.files_only,
    }
    const text = yield* paged(args, (paging) => search.grep(query, paging), Boolean(query.context)).pipe(
      explainPath(args.path, "grep"),
    )
    if (text !== NO_MATCHES) return text
    return (
      text + (yield* globAdvice("include", args.include, query)) + (query.literal ? "" : patternAdvice(args.pattern))
    )
  }),
})
