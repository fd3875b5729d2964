/** Carries out a language server's edits and moves on all their files, or on none. */
import * as Effect from "effect/Effect"
import { listFiles } from "../../domain/files/list-files.ts"
import { versionLine } from "../../domain/files/version.ts"
import { ancestors } from "../../domain/path/ancestors.ts"
import { previewEdits } from "../../domain/symbols/text-edits.ts"
import { plural } from "../../domain/text/clip.ts"
import type { ToolFailure } from "../../mcp/tool.ts"
import type { Call } from "../../services/call.ts"
import type { Diagnostics } from "../../services/diagnostics.ts"
import { type Change, type Entry, Workspace } from "../../services/files.ts"
import type { LspPool } from "../../services/lsp.ts"
import { type RenamePlan, RenameRefused } from "../../services/symbols.ts"
import { changeFiles } from "../files/change.ts"
import { revise } from "./revise.ts"

type FilePlan = Pick<RenamePlan, "files" | "moves" | "vacated">
type Applied = Effect.Effect<string, ToolFailure, Workspace | Call | Diagnostics | LspPool>

interface Step {
  readonly change: Change
  readonly report: string
}

interface Write extends Step {
  readonly places: number
}

const planWrites = (
  files: FilePlan["files"],
  entries: ReadonlyArray<Entry>,
): Effect.Effect<ReadonlyArray<Write>, ToolFailure, Workspace> =>
  Effect.gen(function* () {
    const writes = new Map<Entry, Write>()
    for (const [index, { text, edits }] of files.entries()) {
      const entry = entries[index] as Entry
      // A file and a link to it are one entry.
      if (writes.has(entry)) continue
      const { content } = yield* revise(entry, text, edits)
      const report = `Updated ${entry.path} (${plural(edits.length, "place")}) | ${versionLine(content)}\n`
      writes.set(entry, { change: { _tag: "Write", entry, content }, report, places: edits.length })
    }
    return [...writes.values()]
  })

/** The entries are each move's origin and then its destination. */
const planMoves = (entries: ReadonlyArray<Entry>): Effect.Effect<ReadonlyArray<Step>, RenameRefused> =>
  Effect.gen(function* () {
    const steps: Array<Step> = []
    for (let index = 0; index < entries.length; index += 2) {
      const [entry, to] = entries.slice(index, index + 2) as [Entry, Entry]
      if (to.kind !== "missing") return yield* new RenameRefused({ reason: `${to.path} exists. Choose another name.` })
      steps.push({ change: { _tag: "Move", entry, to }, report: `Moved ${entry.path} to ${to.path}\n` })
    }
    return steps
  })

/** A folder is removed only if everything in it is moved. */
const planRemovals = (
  folders: ReadonlyArray<Entry>,
  moves: ReadonlyArray<Step>,
): Effect.Effect<ReadonlyArray<Change>, ToolFailure> =>
  Effect.gen(function* () {
    const moved = new Set(moves.flatMap(({ change: { entry } }) => [entry.real, ...ancestors(entry.real)]))
    const emptied = yield* Effect.filter(folders, (folder) =>
      Effect.map(folder.descendants, (paths) => paths.every((path) => moved.has(path))),
    )
    return emptied.map((entry) => ({ _tag: "Remove", entry, recursive: true }))
  })

export const applyPlan = (
  { files, moves, vacated }: FilePlan,
  summarize: (changed: { readonly places: number; readonly files: number }) => ReadonlyArray<string>,
): Applied =>
  Effect.gen(function* () {
    const { display } = yield* Workspace
    const edited = files.map(({ path }) => ({ path: display(path) }))
    const moveEnds = moves.flatMap(({ from, to }) => [from, to])
    const moved = [...moveEnds, ...vacated].map((path) => ({ path: display(path), itself: true }))
    return yield* changeFiles([...edited, ...moved], (entries) =>
      Effect.gen(function* () {
        const firstFolder = files.length + moveEnds.length
        const writes = yield* planWrites(files, entries)
        const moveSteps = yield* planMoves(entries.slice(files.length, firstFolder))
        const removals = yield* planRemovals(entries.slice(firstFolder), moveSteps)
        const steps = [...writes, ...moveSteps]
        const reports = steps.map(({ report }) => report)
        const places = writes.reduce((sum, write) => sum + write.places, 0)
        return {
          changes: [...steps.map(({ change }) => change), ...removals],
          detail: listFiles(reports),
          summary: summarize({ places, files: writes.length }),
        }
      }),
    )
  })

/** Takes back the edits of a plan without moves. Fails if a file has changed since. */
export const undoPlan = (plan: FilePlan): Applied => {
  const files = plan.files.map(({ path, text, edits }) => {
    const { edited, undo } = previewEdits(text, edits)
    return { path, text: edited, edits: undo }
  })
  return applyPlan({ files, moves: [], vacated: [] }, () => [])
}
