import * as Effect from "effect/Effect"
import { BadPatch, type Section } from "../../domain/patch/model.ts"
import { parsePatch } from "../../domain/patch/parse.ts"
import { ancestors } from "../../domain/path/ancestors.ts"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { type Entry, type Target, Workspace } from "../../services/files.ts"
import { runWork } from "../../services/run-work.ts"
import { changeFiles, mustBeWellFormed } from "./change.ts"
import { draftPatch } from "./patch-draft.ts"
import { PatchConflict } from "./patch-errors.ts"
import { planPatch } from "./patch-plan.ts"

/** A link is followed where a file is only read or changed, and not where a name is made or given up. */
const targetsOf = (sections: ReadonlyArray<Section>): Array<Target> => {
  const names = new Map<string, boolean>()
  for (const { from, to, fallback, copy } of sections)
    for (const name of [from, to, fallback])
      if (name !== undefined) names.set(name, names.get(name) === true || (from !== to && !(copy && name === from)))
  return [...names].map(([path, itself]) => ({ path, itself }))
}

export const applyPatch = defineTool({
  name: "apply_patch",
  description:
    "Add, change, move and delete several files, all or none. Takes a git-style unified diff, or the " +
    "*** Begin Patch format. Copy context lines exactly, with enough of them to fit only one place.",
  access: "destroy",
  parameters: { patch: Param.string("") },
  handler: ({ patch }) =>
    Effect.gen(function* () {
      yield* mustBeWellFormed("patch", patch)
      const sections = yield* runWork(parsePatch(patch))
      if (sections instanceof BadPatch) return yield* sections
      const targets = targetsOf(sections)
      const { resolve } = yield* Workspace
      return yield* changeFiles(targets, (entries) =>
        Effect.gen(function* () {
          const named = new Map(targets.map(({ path }, index) => [path, entries[index] as Entry]))
          // Paths were resolved through the link, so they would not mean the same once it is gone.
          const passed = new Set(targets.flatMap(({ path }) => ancestors(resolve(path))))
          const link = entries.find(({ kind, path }) => kind === "link" && passed.has(resolve(path)))
          if (link) return yield* new PatchConflict({ path: link.path, conflict: "link" })
          return yield* planPatch(yield* draftPatch(sections, (name) => named.get(name) as Entry))
        }),
      )
    }),
})
