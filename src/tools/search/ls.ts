/** The `ls` tool: a folder as an indented tree. */
import * as Effect from "effect/Effect"
import { printable } from "../../domain/coverage/render.ts"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { Search, type TreeEntry } from "../../services/search.ts"
import { explainPath } from "./advice.ts"
import { areaOf, areaParameters, coverageNote } from "./shared.ts"

const DEFAULT_DEPTH = 3
const MAX_ENTRIES = 1000
const INDENT = "  "
const CUT = " …"
const SUFFIX = { file: "", link: "@", folder: "/", ignored: "/ (ignored)", unreadable: "/ (unreadable)" }

/** A folder's mark is not known until it is entered, so room is kept for the longest. */
const longestLine = ({ name, kind }: TreeEntry, level: number): string =>
  `${INDENT.repeat(level)}${printable(name)}${SUFFIX[kind === "folder" ? "unreadable" : kind]}\n`

const cutNote = (shown: number): string =>
  `\n\n... (truncated at ${shown} entries) Folders marked${CUT} hold more: use ls or glob there.`

export const ls = defineTool({
  name: "ls",
  description:
    "Show a folder as an indented tree, to learn a project's layout. Ignored folders (.git, node_modules, " +
    ".gitignore) are named but not entered; @ marks a symlink. To find files by name, use glob.",
  access: "read",
  parameters: {
    ...areaParameters,
    depth: Param.optional(Param.integer(`Default ${DEFAULT_DEPTH}`)),
    ignore: Param.optional(Param.list(Param.string(""), "Globs to leave out")),
  },
  handler: Effect.fnUntraced(function* (args) {
    const area = yield* areaOf(args)
    const name = (yield* Workspace).display(area.path).replace(/\/$/, "")
    const heading: TreeEntry = { name, kind: "folder", children: [], cut: false }
    const tree = yield* (yield* Search)
      .tree({
        ...area,
        depth: args.depth || DEFAULT_DEPTH,
        ignore: args.ignore ?? [],
        limit: MAX_ENTRIES,
        budget: (yield* Call).budget.less(longestLine(heading, 0), cutNote(MAX_ENTRIES)),
        longestLine,
      })
      .pipe(explainPath(args.path, "glob"))
    const lines: Array<string> = []
    let isCut = false
    const show = (entry: TreeEntry, indent: string): void => {
      lines.push(indent + printable(entry.name) + SUFFIX[entry.kind] + (entry.cut ? CUT : ""))
      isCut ||= entry.cut
      for (const child of entry.children) show(child, indent + INDENT)
    }
    show({ ...tree, name }, "")
    return lines.join("\n") + (isCut ? cutNote(lines.length - 1) : "") + (yield* coverageNote(tree.coverage))
  }),
})
