/** What all tools that change files share: the version check, and the one way from a plan to a result. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { versioner } from "../../domain/files/version.ts"
import * as Param from "../../domain/schema/param.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import type { Diagnostics } from "../../services/diagnostics.ts"
import { type Entries, type Entry, type FileError, type Plan, type Target, Workspace } from "../../services/files.ts"
import type { LspPool } from "../../services/lsp.ts"
import { beginErrorReport } from "./error-report.ts"
import { brokenJsonNotes } from "./json-check.ts"

class StaleVersion extends Data.TaggedError("StaleVersion")<{
  readonly path: string
  readonly expected: string
  readonly actual: string | undefined
}> {
  override get message(): string {
    const now = this.actual ? `its version is ${this.actual}` : "it does not exist"
    return `${this.path} has changed: expected_version is ${this.expected}, but ${now}. Nothing was changed. View it again first.`
  }
}

export const filePath: Param.Param<string> = Param.path("")

export const expectedVersion: Param.Param<string | undefined> = Param.optional(
  Param.string("Refuse unless the file still has this Version"),
)

export const mustBeWellFormed = (argument: string, text: string): Effect.Effect<void, InvalidArguments> => {
  const problem = `${argument} holds half of a surrogate pair, which a file cannot store. Send the whole character.`
  return text.isWellFormed() ? Effect.void : new InvalidArguments({ problem })
}

export const checkVersion = Effect.fnUntraced(function* (entry: Entry, expected: string | undefined) {
  if (expected === undefined) return
  const version = versioner()
  const content = Effect.map(entry.read, version.update)
  if (entry.kind !== "missing") yield* Effect.catchTag(content, "FileTooLarge", () => entry.scan(version.update))
  const actual = entry.kind === "missing" ? undefined : version.digest()
  if (actual !== expected.trim().toLowerCase()) return yield* new StaleVersion({ path: entry.path, expected, actual })
})

interface PlanWithReport extends Plan {
  /** The lines that say what was done. They are never cut. */
  readonly summary: ReadonlyArray<string>
  /** What comes before them, such as a diff. It ends in a newline. */
  readonly detail?: (budget: Budget) => string
}

/** Adds the checks that must start before the commit, while the entries are valid. */
const withChecks = Effect.fnUntraced(function* (plan: PlanWithReport) {
  const jsonNotes = yield* brokenJsonNotes(plan.changes)
  const reportErrors = yield* beginErrorReport(plan.changes)
  return { ...plan, summary: [...jsonNotes, ...plan.summary], reportErrors }
})

/** Commits the plan and writes the result. Whatever should follow every change belongs here. */
export const changeFiles = <const T extends ReadonlyArray<Target>, E, R>(
  targets: T,
  plan: (entries: Entries<T>) => Effect.Effect<PlanWithReport, E, R>,
): Effect.Effect<string, E | FileError, R | Workspace | Call | Diagnostics | LspPool> =>
  Effect.gen(function* () {
    const { change } = yield* Workspace
    const { budget } = yield* Call
    const committed = yield* change(targets, (entries) => Effect.flatMap(plan(entries), withChecks))
    const summary = committed.summary.join("\n")
    const errors = yield* committed.reportErrors(budget.less(summary).share(1 / 2))
    const detail = committed.detail?.(budget.less(summary, errors)) ?? ""
    return detail + summary + errors
  })
