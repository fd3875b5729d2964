/** The errors and warnings that language servers find in files. */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Coverage } from "../domain/coverage/coverage.ts"
import type { Problem } from "../domain/lsp/problems.ts"
import type { Checked, Recheck, Rechecked } from "../domain/lsp/recheck.ts"
import type { LspError } from "./lsp-errors.ts"
import type { SelectionError } from "./undo.ts"

export type { Checked, Problem, Recheck, Rechecked }

export interface Diagnosis {
  readonly checked: ReadonlyArray<Checked>
  /** The source files that were not checked, and why the answer may be incomplete even for those that were. */
  readonly coverage: Coverage
  /** The problems that were left out because they are older than the step that was asked for. */
  readonly olderCount?: number
}

/** Real paths. A moved file is in both lists, under its two names. */
export interface ChangedFiles {
  readonly written: ReadonlyArray<string>
  readonly removed: ReadonlyArray<string>
}

export class Diagnostics extends Context.Tag("bezalel/Diagnostics")<
  Diagnostics,
  {
    /** Of one file, or of every source file in a folder. With `since`, only what is new since before that step. */
    readonly diagnose: (path: string, since?: number) => Effect.Effect<Diagnosis, LspError | SelectionError>
    /**
     * Runs just before a change, and gives the check to run after it. That covers the changed files whose server is
     * running, and their importers, within a short wait. It starts no server.
     */
    readonly beginRecheck: (files: ChangedFiles) => Effect.Effect<Effect.Effect<Recheck>>
  }
>() {}
