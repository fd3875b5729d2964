import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { plural } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { Undo } from "../../services/undo.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { coverageNotes } from "../paging.ts"
import { changeLine, selectedPath } from "./shared.ts"

export const undo = defineTool({
  name: "undo",
  description:
    "Take back a step from changes and all later ones, bash included. An undo is a step, so it can be undone.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: {
    step: Param.integer("", { min: 1 }),
    path: Param.optional(Param.path("Only this file or folder")),
  },
  handler: Effect.fnUntraced(function* ({ step: since, path }) {
    const { display } = yield* Workspace
    const { budget } = yield* Call
    const selection = { since, path: yield* selectedPath(path) }
    const { changes, step, coverage } = yield* (yield* Undo).restore(`undo to before step ${since}`, selection)
    const notes = yield* coverageNotes(coverage)
    if (changes.length === 0) {
      const why =
        notes.length === 0
          ? `: ${path === undefined ? "the workspace" : "that path"} is as it was before step ${since}`
          : ""
      return [`Nothing was changed${why}.`, ...notes].join("\n")
    }
    const own = step === undefined ? "" : ` This is step ${step}.`
    const heading = `Restored ${plural(changes.length, "path")} to before step ${since}.${own}`
    const lines = changes.map((change) => changeLine(change, display))
    const room = budget.less([heading, "", ...notes].join("\n"))
    const { text } = room.fitLines(lines, (shown) => `[${lines.length - shown} more not listed]`)
    return [heading, text, ...notes].join("\n")
  }),
})
