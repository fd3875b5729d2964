/** The changes tool: the list of steps, or one diff over them. */
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { printable } from "../../domain/coverage/render.ts"
import * as Param from "../../domain/schema/param.ts"
import { plural } from "../../domain/text/clip.ts"
import { fileDiff, type Version } from "../../domain/undo/diff.ts"
import type { PathChange, State, Step } from "../../domain/undo/steps.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call, nextTurn } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { type History, Undo } from "../../services/undo.ts"
import { coverageNotes } from "../paging.ts"
import { changeLine, selectedPath } from "./shared.ts"

type Display = (path: string) => string

/** Of each step, unless the caller has narrowed the list. */
const PATHS_NAMED = 20
const MAX_COMPARED_BYTES = 4 * 2 ** 20

const stepText = ({ number, time, by, changes }: Step, named: number, display: Display): string => {
  const when = new Date(time).toISOString().replace(/\.\d+/, "")
  const lines = changes.slice(0, named).map((change) => changeLine(change, display))
  const more = changes.length > named ? [`  [${changes.length - named} more: pass path or since]`] : []
  return [`Step ${number} at ${when} by ${by}`, ...lines, ...more].join("\n")
}

const listSteps = (steps: ReadonlyArray<Step>, isNarrowed: boolean, display: Display, budget: Budget): string => {
  const newestFirst = steps.toReversed()
  const notice = (shown: number): string =>
    `[${plural(steps.length - shown, "earlier step")} not listed, back to step ${steps[0]?.number}: pass path to see fewer]`
  const render = (named: number): Array<string> => newestFirst.map((step) => stepText(step, named, display))
  const most = isNarrowed
    ? Math.min(budget.chars, Math.max(...steps.map(({ changes }) => changes.length)))
    : PATHS_NAMED
  const named = budget.mostThatFit(most, (count) => render(count).join("\n"), Math.min(most, 3))
  return budget.fitLines(render(named), notice, 1).text
}

/** A string says why the content cannot be shown. */
const versionOf = (state: State, { read }: History): Effect.Effect<Version | string | undefined> => {
  if (state.kind === "link") return Effect.succeed({ mode: "120000", content: Buffer.from(state.target) })
  if (state.kind !== "file") return Effect.succeed(state.kind === "uncovered" ? "there is no copy" : undefined)
  if (state.size > MAX_COMPARED_BYTES) return Effect.succeed("it is too large to compare")
  const mode = (0o100000 | state.mode).toString(8)
  return Effect.map(read(state), (content) => (content ? { mode, content, hash: state.hash } : "its copy is missing"))
}

const diffOf = Effect.fnUntraced(function* ({ path, before, after }: PathChange, history: History, display: Display) {
  const [old, updated] = [yield* versionOf(before, history), yield* versionOf(after, history)]
  if (typeof old === "string" || typeof updated === "string") {
    return `[${printable(display(path))} has changed, and ${typeof old === "string" ? old : updated}]\n`
  }
  return old || updated ? fileDiff(display(path), old, updated) : ""
})

const wholeDiff = Effect.fnUntraced(function* (history: History, display: Display, budget: Budget) {
  const meter = budget.meter()
  let text = ""
  for (const [index, change] of history.net.entries()) {
    const diff = yield* diffOf(change, history, display)
    text += diff
    if (!meter.take(diff)) {
      const rest = plural(history.net.length - index - 1, "more path")
      const notice = `[Diff truncated in ${printable(display(change.path))}, before ${rest}: pass path, or a later since]`
      return budget.fitLines(text.split("\n"), () => notice).text
    }
    yield* nextTurn
  }
  return text || "No file differs."
})

export const changes = defineTool({
  name: "changes",
  description: "List the steps that changed the workspace, newest first. Each call that changes files is one.",
  access: "read",
  parameters: {
    since: Param.optional(Param.integer("First step (default: the oldest)", { min: 1 })),
    path: Param.optional(Param.path("Only this file or folder")),
    diff: Param.optional(Param.boolean("Give one diff, from before that step to now")),
  },
  handler: Effect.fnUntraced(function* ({ since, path, diff }) {
    const { display } = yield* Workspace
    const history = yield* (yield* Undo).history({ since, path: yield* selectedPath(path) })
    const notes = yield* coverageNotes(history.coverage)
    const budget = (yield* Call).budget.less(["", ...notes].join("\n"))
    if (history.steps.length === 0) return ["No changes are recorded.", ...notes].join("\n")
    const text = diff
      ? yield* wholeDiff(history, display, budget)
      : listSteps(history.steps, since !== undefined || path !== undefined, display, budget)
    return [text, ...notes].join("\n")
  }),
})
