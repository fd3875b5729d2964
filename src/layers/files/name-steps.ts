/** Applies the steps that change only names. Each records how to undo it. */
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"
import { ChangedByAnother, type FileError } from "../../services/files.ts"
import { type DiskEffect, during } from "./io.ts"
import { ensure, NOTHING, snapshotOf, stillHolds } from "./other-writers.ts"
import type { StepOf, Transaction } from "./transaction.ts"

const makeFolder = (tx: Transaction, folder: string): DiskEffect => {
  const make = tx.fs.makeDirectory(folder).pipe(
    Effect.tap(() => tx.undos.push({ _tag: "RemoveNewFolder", path: folder, real: folder })),
    Effect.catchIf(hasCode("EEXIST"), () => Effect.void),
  )
  return withParents(tx, folder, make)
}

/** Runs `create`. If the folder of `path` is missing, makes it and runs `create` again. */
export const withParents = <A>(tx: Transaction, path: string, create: DiskEffect<A>): DiskEffect<A> =>
  Effect.catchIf(create, hasCode("ENOENT"), () => Effect.zipRight(makeFolder(tx, dirname(path)), create))

/** False if the new name is taken. */
export const renameIfFree = (tx: Transaction, from: string, to: string): DiskEffect<boolean> =>
  Effect.tap(stillHolds(tx, to, NOTHING), (free) => (free ? tx.fs.rename(from, to) : Effect.void))

export const moveToBackup = Effect.fnUntraced(function* (tx: Transaction, step: StepOf<"Remove" | "SetAside">) {
  const { path, real } = step.entry
  yield* during(step._tag === "Remove" ? "remove" : "move", path)(tx.fs.rename(real, step.backup))
  tx.undos.push({ _tag: "RestoreBackup", path, real, from: step.backup, expected: NOTHING })
})

/** Whether a removed folder holds only what the plan saw in it and has left there. */
const holdsNothingNew = (tx: Transaction, { entry, backup }: StepOf<"Remove">): DiskEffect<boolean> => {
  const listed = new Set(entry.seen.descendants)
  const ours = new Set([...tx.tempFiles.paths, ...tx.aside.values()])
  const isKnown = (path: string): boolean => ours.has(path) || (listed.has(path) && tx.taken.get(path) !== false)
  const names = tx.fs.readDirectory(backup, { recursive: true })
  return Effect.map(names, (all) => all.every((name) => isKnown(join(entry.real, name))))
}

/** Whether what was moved to the backup is what the plan meant to remove. */
const isAsPlanned = (tx: Transaction, step: StepOf<"Remove">): DiskEffect<boolean> => {
  const { entry, backup } = step
  if (entry.seen.descendants) return holdsNothingNew(tx, step)
  // This change may itself have written the file, through another of its hard links.
  const isOwnWrite = entry.inode !== undefined && tx.written.has(entry.inode)
  if (entry.seen.wasRead && !isOwnWrite) return stillHolds(tx, backup, snapshotOf(entry))
  return Effect.map(tx.disk.stamp(backup), (now) => now?.isDirectory() === entry.stamp?.isDirectory())
}

export const remove = Effect.fnUntraced(function* (tx: Transaction, step: StepOf<"Remove">) {
  yield* moveToBackup(tx, step)
  // Checked after the rename, when no other writer can find it any more.
  yield* ensure(step.entry.path, isAsPlanned(tx, step))
})

export const removeForGood = (tx: Transaction, { entry }: StepOf<"RemoveForGood">): Effect.Effect<void, FileError> => {
  const recursive = entry.kind === "directory"
  return during(recursive ? "remove all of" : "remove", entry.path)(tx.fs.remove(entry.real, { recursive }))
}

export const removeEmptyFolder = Effect.fnUntraced(function* (tx: Transaction, { entry }: StepOf<"RemoveEmptyFolder">) {
  const { path, real, mode } = entry
  yield* during("remove", path)(tx.disk.removeEmptyFolder(real))
  tx.undos.push({ _tag: "RestoreFolder", path, real, mode })
})

/** Another writer's change to the content moves with the file, so there is nothing to check. */
export const move = Effect.fnUntraced(function* (tx: Transaction, { entry, from, to }: StepOf<"Move">) {
  const moved = yield* during("move", entry.path)(withParents(tx, to.real, renameIfFree(tx, from, to.real)))
  if (!moved) return yield* new ChangedByAnother({ path: to.path })
  const path = `${entry.path}, which is now ${to.path}`
  tx.undos.push({ _tag: "MoveBack", path, real: from, from: to.real, expected: NOTHING })
})
