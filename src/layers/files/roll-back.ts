/** Takes back the steps of a commit that has failed. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { ChangedByAnother, type FileError, RestoreFailed } from "../../services/files.ts"
import type { DiskEffect } from "./io.ts"
import { stillHolds } from "./other-writers.ts"
import type { Transaction, Undo } from "./transaction.ts"
import { overwrite } from "./write-steps.ts"

const runUndo = (tx: Transaction, undo: Undo): DiskEffect => {
  const { fs, disk } = tx
  const { real } = undo
  switch (undo._tag) {
    case "RestoreBackup":
    case "MoveBack":
      return fs.rename(undo.from, real)
    case "RestoreContent":
      return Effect.flatMap(fs.readFile(real), (now) =>
        undo.content.equals(now) ? Effect.void : overwrite(tx, real, undo.content),
      )
    case "RestoreMode":
      return fs.chmod(real, undo.mode)
    case "RestoreFolder":
      return fs.makeDirectory(real, { mode: undo.mode })
    case "RemoveNewFile":
      return fs.remove(real)
    case "RemoveNewFolder":
      // Another call may have put a file in it since. Then it stays.
      return Effect.ignore(disk.removeEmptyFolder(real))
  }
}

/** Gives what to tell the caller if the undo did not happen. */
const tryUndo = Effect.fnUntraced(function* (tx: Transaction, undo: Undo) {
  const backup = undo._tag === "RestoreBackup" ? undo.from : undefined
  // If it is not put back, it may be the only copy.
  if (backup) tx.tempFiles.paths.delete(backup)
  const isAsExpected = undo.expected ? stillHolds(tx, undo.real, undo.expected) : Effect.succeed(true)
  const outcome = yield* isAsExpected.pipe(
    Effect.flatMap((isSafe) => (isSafe ? Effect.as(runUndo(tx, undo), "undone") : Effect.succeed("skipped"))),
    Effect.orElseSucceed(() => "failed"),
  )
  if (outcome === "undone") return undefined
  const facts = [
    outcome === "skipped" && "another process wrote to it after this change, so it was left as it is",
    backup && `its old content is in ${backup}`,
  ].filter(Boolean)
  return facts.length > 0 ? `${undo.path} (${facts.join("; ")})` : undo.path
})

/** Undoes the steps made so far, last first, and fails with the cause. */
export const rollBack = Effect.fnUntraced(function* (
  tx: Transaction,
  cause: Cause.Cause<FileError>,
): Effect.fn.Return<never, FileError> {
  const results = yield* Effect.forEach(tx.undos.toReversed(), (undo) => tryUndo(tx, undo))
  const paths = results.filter((path) => path !== undefined)
  if (paths.length === 0) return yield* Effect.failCause(cause)
  const error = Cause.squash(cause) as Error
  const reason = error instanceof ChangedByAnother ? error.fact : error.message
  return yield* new RestoreFailed({ reason, paths, cause: error })
})
