/** The steps that change only names: remove, move, and set aside for a later move. */
import { join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import type { FileError } from "../../domain/files/errors.ts"
import type { OpenEntry } from "./entry.ts"
import { during } from "./failure.ts"
import { ensure, isFree, snapshotOf, stillHolds } from "./other-writers.ts"
import { onUndo, type Transaction, withParents } from "./transaction.ts"

/** Frees the entry's path, in a way that can be undone. */
export const moveAside = (tx: Transaction, entry: OpenEntry, backup: string): Effect.Effect<void, PlatformError> => {
  const { path, real } = entry
  const undo = { path, isSafe: isFree(tx, real), run: tx.fs.rename(backup, real), backup }
  return Effect.zipRight(tx.fs.rename(real, backup), onUndo(tx, undo))
}

/** Whether a folder, now at `backup`, holds only what the plan saw in it and has left there. */
const holdsNothingNew = (
  tx: Transaction,
  { real, seen }: OpenEntry,
  backup: string,
): Effect.Effect<boolean, PlatformError> => {
  const listed = new Set(seen.descendants)
  const ours = new Set([...tx.tempFiles.paths, ...tx.aside.values()])
  const isKnown = (path: string): boolean => ours.has(path) || (listed.has(path) && tx.taken.get(path) !== false)
  const names = tx.fs.readDirectory(backup, { recursive: true })
  return Effect.map(names, (all) => all.every((name) => isKnown(join(real, name))))
}

/** Whether what was moved to `backup` is what the plan meant to remove. */
const isAsPlanned = (tx: Transaction, entry: OpenEntry, backup: string): Effect.Effect<boolean, PlatformError> => {
  if (entry.seen.descendants) return holdsNothingNew(tx, entry, backup)
  // This change may itself have written the file, through another of its hard links.
  const isOwnWrite = entry.inode !== undefined && tx.written.has(entry.inode)
  if (entry.seen.wasRead && !isOwnWrite) return stillHolds(tx, backup, snapshotOf(entry))
  return Effect.map(tx.disk.stamp(backup), (now) => now?.isDirectory() === entry.stamp?.isDirectory())
}

export const remove = (tx: Transaction, entry: OpenEntry, recursive: boolean): Effect.Effect<void, FileError> =>
  Effect.gen(function* () {
    const { path, real, kind, seen } = entry
    const removing = during("remove", path)
    if (kind === "directory" && !recursive) {
      yield* removing(tx.disk.removeEmptyFolder(real))
      return yield* onUndo(tx, { path, run: tx.fs.makeDirectory(real, { mode: entry.mode }) })
    }
    const dependsOnContent = seen.wasRead || seen.descendants !== undefined
    if (tx.hasOneStep && !dependsOnContent) {
      const isTree = kind === "directory"
      return yield* during(isTree ? "remove all of" : "remove", path)(tx.fs.remove(real, { recursive: isTree }))
    }
    // Checked after the rename, when no other writer can find it any more.
    const backup = tx.tempFiles.beside(real)
    yield* removing(moveAside(tx, entry, backup))
    yield* ensure(path, isAsPlanned(tx, entry, backup))
  })

/** Backups of earlier steps travel with a folder. If the move cannot be undone they stay, as the only copies. */
const followTempFiles = (tx: Transaction, from: string, to: string): Effect.Effect<void> =>
  Effect.suspend(() => {
    const { paths } = tx.tempFiles
    const moved = [...paths].filter((path) => path.startsWith(`${from}/`)).map((path) => to + path.slice(from.length))
    for (const path of moved) paths.add(path)
    const forget = Effect.sync(() => {
      for (const path of moved) paths.delete(path)
    })
    return onUndo(tx, { path: to, run: forget })
  })

/** `from` is where the entry is by now. Another writer's change to its content moves with it. */
export const move = (tx: Transaction, entry: OpenEntry, from: string, to: OpenEntry): Effect.Effect<void, FileError> =>
  Effect.gen(function* () {
    const renameIfFree = Effect.tap(isFree(tx, to.real), (free) => (free ? tx.fs.rename(from, to.real) : Effect.void))
    const moved = yield* during("move", entry.path)(withParents(tx, to.real, renameIfFree))
    yield* ensure(to.path, Effect.succeed(moved))
    const path = `${entry.path}, which is now ${to.path}`
    yield* onUndo(tx, { path, isSafe: isFree(tx, from), run: tx.fs.rename(to.real, from) })
    if (entry.kind === "directory") yield* followTempFiles(tx, from, to.real)
  })
