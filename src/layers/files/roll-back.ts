/** Takes back the steps of a commit that has failed, or that a crash has cut off. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { ChangedByAnother, type FileError, RestoreFailed } from "../../services/files.ts"
import type { Io } from "./io.ts"
import type { Transaction } from "./transaction.ts"
import { backupOf, type Noted, runUndo, type State, stateOf } from "./undo.ts"

const tryUndo = (io: Io, noted: Noted): Effect.Effect<State> =>
  stateOf(io, noted).pipe(
    Effect.flatMap((state) =>
      state === "done" ? Effect.as(runUndo(io, noted), "notDone" as const) : Effect.succeed(state),
    ),
    Effect.orElseSucceed(() => "lost" as const),
  )

const describeLeft = Effect.fnUntraced(function* ({ disk }: Io, { undo }: Noted, state: State) {
  const backup = backupOf(undo)
  const hasBackup = backup !== undefined && (yield* Effect.orElseSucceed(disk.stamp(backup), () => true))
  const facts = [
    state === "changed" && "another process wrote to it after this change, so it was left as it is",
    hasBackup && `its old content is in ${backup}`,
  ].filter(Boolean)
  return facts.length > 0 ? `${undo.path} (${facts.join("; ")})` : undo.path
})

/**
 * Runs the open undos, last first, and describes those that are left. Each one's mark is stored before the next is run:
 * an undo can read the disk only while those before it have not been run.
 */
export const undoAll = Effect.fnUntraced(function* (
  io: Io,
  undos: ReadonlyArray<Noted>,
  storeMark: (noted: Noted) => Effect.Effect<void>,
) {
  const left: Array<string> = []
  for (const noted of undos.toReversed()) {
    if (noted.mark === "over") continue
    const state = noted.mark === "open" ? yield* tryUndo(io, noted) : "lost"
    noted.mark = state === "notDone" ? "over" : "left"
    yield* storeMark(noted)
    if (noted.mark === "left") left.push(yield* describeLeft(io, noted, state))
  }
  return left
})

/** Undoes the steps made so far, and fails with the cause. */
export const rollBack = Effect.fnUntraced(function* (
  tx: Transaction,
  cause: Cause.Cause<FileError>,
): Effect.fn.Return<never, FileError> {
  const paths = yield* undoAll(tx, tx.undos, ({ position, mark }) =>
    Effect.ignoreLogged(tx.record.mark(position, mark)),
  )
  for (const { undo, mark } of tx.undos) if (mark === "left") tx.tempFiles.paths.delete(backupOf(undo) ?? "")
  yield* Effect.ignoreLogged(tx.decide(paths.length === 0 ? "absent" : "unknown"))
  if (paths.length === 0) return yield* Effect.failCause(cause)
  const error = Cause.squash(cause) as Error
  const reason = error instanceof ChangedByAnother ? error.fact : error.message
  return yield* new RestoreFailed({ reason, paths, cause: error })
})
