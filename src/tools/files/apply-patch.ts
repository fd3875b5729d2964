import * as Effect from "effect/Effect"
import { listFiles } from "../../domain/files/list-files.ts"
import { draftPatch } from "../../domain/patch/draft.ts"
import { PatchConflict } from "../../domain/patch/errors.ts"
import type { Section } from "../../domain/patch/model.ts"
import { parsePatch } from "../../domain/patch/parse.ts"
import { planPatch, targetsOf } from "../../domain/patch/plan.ts"
import { ancestors } from "../../domain/path/ancestors.ts"
import * as Param from "../../domain/schema/param.ts"
import { plural } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { type Entry, Workspace } from "../../services/files.ts"
import { runWorkOrFail } from "../../services/run-work.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { changeFiles, mustBeWellFormed } from "./change.ts"

const plan = Effect.fnUntraced(function* (sections: ReadonlyArray<Section>, entries: ReadonlyMap<string, Entry>) {
  const { resolve } = yield* Workspace
  // Other paths may have been resolved through a link. They would not mean the same once it is gone.
  const folders = new Set([...entries.keys()].flatMap((name) => ancestors(resolve(name))))
  const link = [...entries.values()].find(({ kind, path }) => kind === "link" && folders.has(resolve(path)))
  if (link) return yield* new PatchConflict({ path: link.path, conflict: "link" })

  const drafts = yield* draftPatch(sections, (name) => entries.get(name) as Entry, runWorkOrFail)
  const { changes, reports } = yield* planPatch(drafts)
  return { changes, detail: listFiles(reports), summary: [`(patch applied to ${plural(reports.length, "file")})`] }
})

export const applyPatch = defineTool({
  name: "apply_patch",
  description:
    "Add, change, move and delete several files, all or none. Takes a git-style unified diff, or the " +
    "*** Begin Patch format. Copy context lines exactly, with enough of them to fit only one place.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: { patch: Param.string("") },
  handler: ({ patch }) =>
    Effect.gen(function* () {
      yield* mustBeWellFormed("patch", patch)
      const sections = yield* runWorkOrFail(parsePatch(patch))
      const targets = targetsOf(sections)
      return yield* changeFiles(targets, (entries) => {
        const byName = new Map(targets.map(({ path }, index) => [path, entries[index] as Entry]))
        return plan(sections, byName)
      })
    }),
})
