import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { JobInput, JobName, JobResult } from "../domain/notebook/jobs.ts"
import type { Unreadable } from "../domain/notebook/notebook.ts"

export const isNotebookPath = (path: string): boolean => path.toLowerCase().endsWith(".ipynb")

/** The bytes are not a notebook of nbformat 4. */
export class NotANotebook extends Data.TaggedError("NotANotebook")<Unreadable> {}

/** The work on a notebook went past its time or its memory. */
export class NotebookTooCostly extends Data.TaggedError("NotebookTooCostly")<{ readonly cause: Error }> {
  get problem(): string {
    return `it is too large or too deeply nested (${this.cause.message})`
  }

  override get message(): string {
    return `cannot read the notebook's cells: ${this.problem}. Nothing was changed. Use edit with raw=true, or bash.`
  }
}

/** Reads and edits Jupyter notebooks, off the main thread. */
export class Notebooks extends Context.Tag("bezalel/Notebooks")<
  Notebooks,
  {
    readonly run: <Name extends JobName>(
      name: Name,
      bytes: Uint8Array,
      input: JobInput<Name>,
    ) => Effect.Effect<JobResult<Name>, NotANotebook | NotebookTooCostly>
  }
>() {}
