/** Carries out a language server's edits and moves on all their files, or on none. */
import * as Arr from "effect/Array"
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

/** The entries are the plan's files, then each move's origin and destination, and then the vacated folders. */
const planChanges = Effect.fnUntraced(function* ({ files, moves }: FilePlan, entries: ReadonlyArray<Entry>) {
  const changes: Array<Change> = []
  const reports: Array<string> = []
  const written = new Set<Entry>()
  let places = 0
  for (const [{ text, edits }, entry] of Arr.zip(files, entries)) {
    // A file and a link to it are one entry.
    if (written.has(entry)) continue
    written.add(entry)
    places += edits.length
    const { content } = yield* revise(entry, text, edits)
    changes.push({ _tag: "Write", entry, content })
    reports.push(`Updated ${entry.path} (${plural(edits.length, "place")}) | ${versionLine(content)}\n`)
  }

  const [moveEnds, folders] = Arr.splitAt(entries.slice(files.length), 2 * moves.length)
  const moved = new Set<string>()
  for (const [entry, to] of Arr.chunksOf(moveEnds, 2) as Array<[Entry, Entry]>) {
    if (to.kind !== "missing") return yield* new RenameRefused({ reason: `${to.path} exists. Choose another name.` })
    for (const path of [entry.real, ...ancestors(entry.real)]) moved.add(path)
    changes.push({ _tag: "Move", entry, to })
    reports.push(`Moved ${entry.path} to ${to.path}\n`)
  }
  for (const entry of folders) {
    const isEmptied = (yield* entry.descendants).every((path) => moved.has(path))
    if (isEmptied) changes.push({ _tag: "Remove", entry, recursive: true })
  }
  return {
    changes,
    detail: listFiles(reports),
    counts: `${plural(places, "place")} in ${plural(written.size, "file")}`,
  }
})

/** `summarize` is given the counts in words, such as "3 places in 2 files". */
export const applyPlan = (
  plan: FilePlan,
  summarize: (counts: string) => ReadonlyArray<string>,
  takesBack = false,
): Applied =>
  Effect.flatMap(Workspace, ({ display }) => {
    const edited = plan.files.map(({ path }) => ({ path: display(path) }))
    const moveEnds = plan.moves.flatMap(({ from, to }) => [from, to])
    const moved = [...moveEnds, ...plan.vacated].map((path) => ({ path: display(path), itself: true }))
    return changeFiles([...edited, ...moved], (entries) =>
      Effect.map(planChanges(plan, entries), ({ counts, ...planned }) => ({
        ...planned,
        takesBack,
        summary: summarize(counts),
      })),
    )
  })

/** Takes back the edits of a plan without moves. Fails if a file has changed since. */
export const undoPlan = (plan: FilePlan): Applied => {
  const files = plan.files.map(({ path, text, edits }) => {
    const { edited, undo } = previewEdits(text, edits)
    return { path, text: edited, edits: undo }
  })
  return applyPlan({ files, moves: [], vacated: [] }, () => [], true)
}
