/** What all tools that change files share: the version check, and the one way from a plan to a result. */
import * as Effect from "effect/Effect"
import { versioner, versionOf } from "../../domain/files/version.ts"
import * as Param from "../../domain/schema/param.ts"
import { Call } from "../../services/call.ts"
import type { FileError } from "../../services/file-errors.ts"
import { type Entries, type Entry, type Plan, type Target, Workspace } from "../../services/files.ts"
import type { LspPool } from "../../services/lsp.ts"
import { beginErrorReport } from "./error-report.ts"
import { BrokenCharacter, StaleVersion } from "./errors.ts"
import { brokenJsonNotes } from "./json-check.ts"

export const filePath: Param.Param<string> = Param.path("")

export const expectedVersion: Param.Param<string | undefined> = Param.optional(
  Param.string("Refuse unless the file still has this Version"),
)

export const versionLine = (content: Uint8Array): string => `Version: ${versionOf(content)}`

export const mustBeWellFormed = (argument: string, text: string): Effect.Effect<void, BrokenCharacter> =>
  text.isWellFormed() ? Effect.void : new BrokenCharacter({ argument })

const currentVersion = (entry: Entry): Effect.Effect<string, FileError> =>
  Effect.catchTag(Effect.map(entry.read, versionOf), "FileTooLarge", () => {
    const version = versioner()
    const visit = (piece: Buffer): boolean => {
      version.update(piece)
      return true
    }
    return Effect.map(entry.scan(visit), version.digest)
  })

export const checkVersion = (
  entry: Entry,
  expected: string | undefined,
): Effect.Effect<void, FileError | StaleVersion> =>
  Effect.gen(function* () {
    if (expected === undefined) return
    const actual = entry.kind === "missing" ? undefined : yield* currentVersion(entry)
    if (actual !== expected.trim().toLowerCase()) return yield* new StaleVersion({ path: entry.path, expected, actual })
  })

export interface Outcome extends Plan {
  /** The lines that say what was done. They are never cut. */
  readonly summary: ReadonlyArray<string>
  /** What comes before them, such as a diff: at most `room` characters, ending in a newline. */
  readonly detail?: (room: number) => string
}

const withJsonNotes = (outcome: Outcome): Effect.Effect<Outcome> =>
  Effect.map(brokenJsonNotes(outcome.changes), (notes) => ({ ...outcome, summary: [...notes, ...outcome.summary] }))

/** Commits the plan and words the result. Whatever should follow every change belongs here. */
export const changeFiles = <const T extends ReadonlyArray<Target>, E, R>(
  targets: T,
  plan: (entries: Entries<T>) => Effect.Effect<Outcome, E, R>,
): Effect.Effect<string, E | FileError, R | Workspace | Call | LspPool> =>
  Effect.gen(function* () {
    const { change } = yield* Workspace
    const { summary, detail, reportErrors } = yield* change(targets, (entries) =>
      Effect.flatMap(Effect.flatMap(plan(entries), withJsonNotes), (outcome) =>
        Effect.map(beginErrorReport(outcome.changes), (reportErrors) => ({ ...outcome, reportErrors })),
      ),
    )
    const { room } = yield* Call
    const done = summary.join("\n")
    const closing = done + (yield* reportErrors(Math.floor((room - done.length) / 2)))
    return (detail?.(room - closing.length) ?? "") + closing
  })
