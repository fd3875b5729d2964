/** The `grep` tool: lines by pattern. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { nameOf } from "../../domain/text/legacy-encoding.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Search } from "../../services/search.ts"
import { encodingLabel, namedEncoding } from "../files/encoding.ts"
import { explainPath, globAdvice, patternAdvice } from "./advice.ts"
import { withNotebookPlaces } from "./notebook-hits.ts"
import { areaOf, areaParameters, paged, pagingParameters } from "./shared.ts"

const MAX_CONTEXT = 200

export const grep = defineTool({
  name: "grep",
  description:
    "Search a folder or file by regex (ripgrep syntax: a|b, \\( for a bracket). Gives path:line:text. " +
    "Skips ignored and binary files, and symlinks.",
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
    encoding: encodingLabel,
    ...pagingParameters,
  },
  handler: Effect.fnUntraced(function* (args) {
    const search = yield* Search
    const encoding = yield* namedEncoding(args.encoding)
    const query = {
      ...(yield* areaOf(args)),
      pattern: args.pattern,
      include: args.include,
      literal: args.literal_text,
      ignoreCase: args.ignore_case,
      multiline: args.multiline,
      encoding: encoding && nameOf(encoding),
      context: args.files_only ? 0 : args.context,
      filesOnly: args.files_only,
    }
    const { text, isEmpty } = yield* paged(
      args,
      (paging) => Effect.flatMap(search.grep(query, paging), withNotebookPlaces),
      Boolean(query.context),
    ).pipe(explainPath(args.path, "grep"))
    if (!isEmpty) return text
    return text + (yield* globAdvice("include", args.include, query)) + (yield* patternAdvice(query))
  }),
})
