/** Carries out a language server's edits on a locked file. */

import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { unifiedDiff } from "../../domain/edit/unified-diff.ts"
import { EditRefused } from "../../domain/symbols/declaration-edit.ts"
import { applyTextEdits, decodedText, type TextEdit } from "../../domain/symbols/text-edits.ts"
import { openText, storeText } from "../../domain/text/text-file.ts"
import type { ToolFailure } from "../../mcp/tool.ts"
import { type Entry, MAX_FILE_BYTES, Workspace } from "../../services/files.ts"
import { runWork, runWorkOrFail } from "../../services/run-work.ts"

const RETRIES = 2

export class ChangedMeanwhile extends Data.TaggedError("ChangedMeanwhile")<{ readonly path: string }> {
  override get message(): string {
    return `${this.path} kept changing while the language server worked, so nothing was changed. Call again.`
  }
}

interface Revised {
  readonly content: Buffer
  readonly diff: (budget: Budget) => string
}

/** Fails unless the file still holds `text`, on which the edits were computed. */
export const revise = (
  entry: Entry,
  text: string,
  edits: ReadonlyArray<TextEdit>,
): Effect.Effect<Revised, ToolFailure, Workspace> =>
  Effect.gen(function* () {
    const file = yield* runWorkOrFail(openText(entry.path, yield* entry.read))
    const old = file.text
    if (decodedText(old) !== text) return yield* new ChangedMeanwhile({ path: entry.path })
    const revision = yield* runWork(applyTextEdits(old, edits, MAX_FILE_BYTES))
    if (!revision) {
      const reason = `${entry.path} would grow past ${MAX_FILE_BYTES / 2 ** 20} MiB. Pass less text.`
      return yield* new EditRefused({ reason })
    }
    const name = (yield* Workspace).display(entry.real)
    const content = yield* runWorkOrFail(storeText(file, revision))
    return { content, diff: (budget) => unifiedDiff(name, old, revision, budget) }
  })

/** Starts over if a file changed between the server's answer and the lock. */
export const retryIfChanged = <A, E, R>(attempt: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.retry(attempt, { times: RETRIES, while: (error): boolean => error instanceof ChangedMeanwhile })
