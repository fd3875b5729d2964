/** Carries out a language server's edits and moves on all their files, or on none. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { complete, isComplete } from "../../domain/coverage/coverage.ts"
import { listFiles } from "../../domain/files/list-files.ts"
import { versionLine } from "../../domain/files/version.ts"
import { ancestors } from "../../domain/path/ancestors.ts"
import { isWithin } from "../../domain/path/within.ts"
import { EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { previewEdits } from "../../domain/symbols/text-edits.ts"
import { plural } from "../../domain/text/clip.ts"
import type { ToolFailure } from "../../mcp/tool.ts"
import type { Call } from "../../services/call.ts"
import { Diagnostics } from "../../services/diagnostics.ts"
import { type Change, type Entry, Workspace } from "../../services/files.ts"
import { LspPool } from "../../services/lsp.ts"
import type { CoveredPlan, FilePlan } from "../../services/symbols.ts"
import { changeFiles } from "../files/change.ts"
import { coverageNotes } from "../paging.ts"
import { withLongerWait, withoutCleanReports } from "./recheck.ts"
import { ChangedMeanwhile, revise } from "./revise.ts"

type Applied = Effect.Effect<string, ToolFailure, Workspace | Call | Diagnostics | LspPool>

interface Options {
  /** For a change whose edits the caller cannot foresee. */
  readonly showsDiffs?: boolean
  readonly takesBack?: boolean
}

interface Step {
  readonly change: Change
  readonly report?: string
  readonly diff?: (budget: Budget) => string
}

/** For all the files of a change together. */
const DIFF_CHARS = 4000

const mustBeFree = ({ kind, path }: Entry): Effect.Effect<void, EditRefused> =>
  kind === "missing"
    ? Effect.void
    : new EditRefused({ reason: `${path} exists. Choose another name, or move it away.` })

/** `name` is the file's after the moves. */
const writeStep = Effect.fnUntraced(function* (
  { text, edits, isNew }: FilePlan["files"][number],
  entry: Entry,
  name: string,
) {
  if (isNew) {
    yield* mustBeFree(entry)
    const content = Buffer.from(previewEdits("", edits).edited)
    return {
      change: { _tag: "Write", entry, content },
      report: `Created ${name} | ${versionLine(content)}\n`,
    } satisfies Step
  }
  const { content, diff } = yield* revise(entry, text, edits)
  const report = `Updated ${name} (${plural(edits.length, "place")}) | ${versionLine(content)}\n`
  return { change: { _tag: "Write", entry, content }, report, diff } satisfies Step
})

/** The entries are each move's origin and destination, and then the vacated folders. A folder is reported as one move. */
const moveSteps = Effect.fnUntraced(function* ({ moves, vacated }: FilePlan, entries: ReadonlyArray<Entry>) {
  const { display } = yield* Workspace
  const [ends, folders] = Arr.splitAt(entries, 2 * moves.length)
  const steps: Array<Step> = []
  const moved = new Set<string>()
  for (const [entry, to] of Arr.chunksOf(ends, 2) as Array<[Entry, Entry]>) {
    yield* mustBeFree(to)
    const inside = entry.kind === "directory" ? yield* entry.descendants : []
    for (const path of [entry.real, ...ancestors(entry.real), ...inside]) moved.add(path)
    const isInFolder = folders.some((folder) => isWithin(folder.real, entry.real))
    steps.push({
      change: { _tag: "Move", entry, to },
      ...(!isInFolder && { report: `Moved ${entry.path} to ${to.path}\n` }),
    })
  }
  for (const [{ to }, entry] of Arr.zip(vacated, folders)) {
    if (!(yield* entry.descendants).every((path) => moved.has(path)))
      return yield* new ChangedMeanwhile({ path: entry.path })
    steps.push({
      change: { _tag: "Remove", entry, recursive: true },
      report: `Moved ${entry.path}/ to ${display(to)}/\n`,
    })
  }
  return steps
})

/** The entries are the plan's files, then its removed files, and then those of `moveSteps`. */
const planChanges = Effect.fnUntraced(function* (plan: FilePlan, entries: ReadonlyArray<Entry>, showsDiffs: boolean) {
  const { display } = yield* Workspace
  const { files, moves, removed = [] } = plan
  const [toRemove, toMove] = Arr.splitAt(entries.slice(files.length), removed.length)
  const movedTo = new Map(moves.map(({ from, to }) => [from, to]))
  // A file and a link to it are one entry.
  const written = new Map(Arr.zip(entries, files))
  const steps: Array<Step> = []
  for (const [entry, file] of written)
    steps.push(yield* writeStep(file, entry, display(movedTo.get(file.path) ?? file.path)))
  for (const entry of toRemove) steps.push({ change: { _tag: "Remove", entry }, report: `Deleted ${entry.path}\n` })
  const all = steps.concat(yield* moveSteps(plan, toMove))

  const detail = (budget: Budget): string => {
    const each = budget
      .share(1 / 2)
      .atMost(DIFF_CHARS)
      .share(1 / Math.max(1, written.size))
    const diffs = showsDiffs ? all.map(({ diff }) => diff?.(each) ?? "").join("") : ""
    return diffs + listFiles(all.flatMap(({ report }) => report ?? []))(budget.less(diffs))
  }
  const places = [...written.values()].reduce((sum, { edits }) => sum + edits.length, 0)
  return {
    changes: all.map(({ change }) => change),
    detail,
    counts: `${plural(places, "place")} in ${plural(written.size, "file")}`,
  }
})

/** `summarize` is given the counts in words, such as "3 places in 2 files". The notes on the coverage come before its text. */
export const applyPlan = (
  plan: CoveredPlan,
  summarize: (counts: string) => string,
  { showsDiffs = false, takesBack = false }: Options = {},
): Applied =>
  Effect.gen(function* () {
    const { display } = yield* Workspace
    const { files, moves, vacated, removed = [], coverage } = plan
    const notes = yield* coverageNotes(coverage)
    const edited = files.map(({ path }) => ({ path: display(path) }))
    const others = [...removed, ...moves.flatMap(({ from, to }) => [from, to]), ...vacated.map(({ from }) => from)]
    const applied = changeFiles(
      [...edited, ...others.map((path) => ({ path: display(path), itself: true }))],
      (entries) =>
        Effect.map(planChanges(plan, entries, showsDiffs), ({ counts, ...planned }) => ({
          ...planned,
          takesBack,
          summary: [...notes, summarize(counts)],
        })),
    )
    const checked = takesBack ? applied : Effect.updateService(applied, Diagnostics, withLongerWait(yield* LspPool))
    return yield* isComplete(coverage) ? checked : Effect.updateService(checked, Diagnostics, withoutCleanReports)
  })

/** Takes back the edits of a plan without moves. Fails if a file has changed since. */
export const undoPlan = (plan: FilePlan): Applied => {
  const files = plan.files.map(({ path, text, edits }) => {
    const { edited, undo } = previewEdits(text, edits)
    return { path, text: edited, edits: undo }
  })
  return applyPlan({ files, moves: [], vacated: [], coverage: complete }, () => "", { takesBack: true })
}
