/** Asks the running language servers about the files of a change. */
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { describeErrors, type Rewrite, type Written } from "../../domain/files/error-report.ts"
import { Diagnostics } from "../../services/diagnostics.ts"
import { type Change, type Entry, Workspace } from "../../services/files.ts"
import { LspPool } from "../../services/lsp.ts"

const writtenBy = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>): Effect.fn.Return<Written> {
  const stayed = new Map<string, Rewrite | undefined>()
  // Kept apart, since in a swap a file arrives at a path before the one that was there has its new name.
  const moved = new Map<string, Rewrite | undefined>()
  for (const change of changes) {
    const { real, kind, read } = change.entry
    if (change._tag === "Write") {
      const before = kind === "file" ? yield* Effect.orElseSucceed(read, () => undefined) : undefined
      stayed.set(real, before && { before, after: change.content })
    }
    if (change._tag === "Copy") stayed.set(real, undefined)
    if (change._tag === "Move" && kind !== "directory") moved.set(change.to.real, stayed.get(real))
    if (change._tag === "Move" || change._tag === "Remove") stayed.delete(real)
  }
  return new Map([...stayed, ...moved])
})

const filesIn = ({ kind, real, descendants }: Entry): Effect.Effect<ReadonlyArray<string>> =>
  kind === "directory" ? Effect.orElseSucceed(descendants, () => []) : Effect.succeed([real])

/** Runs before the changes are made, while the entries are valid. Its result runs after them, and gives the report. */
export const beginErrorReport = Effect.fnUntraced(function* (changes: ReadonlyArray<Change>) {
  const lsp = yield* LspPool
  const diagnostics = yield* Diagnostics
  const { display } = yield* Workspace
  const written = yield* writtenBy(changes)
  // To list a removed folder takes time, and is of no use without a server.
  const leaving = (yield* lsp.running) > 0 ? changes.filter(({ _tag }) => _tag === "Move" || _tag === "Remove") : []
  const files = yield* Effect.forEach(leaving, ({ entry }) => filesIn(entry))
  const removed = files.flat().filter((path) => !written.has(path))
  const recheck = yield* diagnostics.beginRecheck({ written: [...written.keys()], removed })
  return (budget: Budget): Effect.Effect<string> =>
    Effect.map(recheck, (result) => describeErrors(result, written, display, budget))
})
