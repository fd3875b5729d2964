/**
 * How to take back one thing that a step does. An undo is recorded before that thing is done, and a crash may come
 * before or after it is run. So it first looks at the disk to learn what has happened.
 */
import { crc32 } from "node:zlib"
import * as Effect from "effect/Effect"
import type { Stamp } from "../../platform/disk.ts"
import { INLINE_BYTES, systemError } from "../../platform/inline-io.ts"
import { type Contents, contentState, restoreContent } from "./in-place.ts"
import type { DiskEffect, Io } from "./io.ts"
import type { Mark } from "./journal/format.ts"
import type { Content } from "./transaction.ts"

/** Tells a file that a step wrote from another writer's work. */
export interface Written {
  readonly size: number
  readonly time: string
  /** For a small file, which another could write within the same tick of the clock. */
  readonly checksum?: number | undefined
}

/** It is stored as JSON, so large numbers are strings. `ino` is that of what was at `real` before the step. */
export type Undo = {
  /** As results show it. */
  readonly path: string
  readonly real: string
} & (
  | {
      readonly _tag: "RestoreBackup"
      readonly from: string
      readonly temporary: string
      readonly ino: string
      readonly written: Written
    }
  | { readonly _tag: "MoveBack"; readonly from: string; readonly ino: string; readonly isBackup: boolean }
  | {
      readonly _tag: "RestoreContent"
      readonly mode: number
      readonly copies?: { readonly old: string; readonly oldVersion: string; readonly new: string } | undefined
    }
  | { readonly _tag: "RestoreMode"; readonly ino: string; readonly mode: number; readonly newMode: number }
  | { readonly _tag: "RestoreFolder"; readonly mode: number; readonly uid: number; readonly gid: number }
  | { readonly _tag: "RemoveNewFile"; readonly temporary: string; readonly written: Written }
  | { readonly _tag: "RemoveNewLink"; readonly target: string }
  | { readonly _tag: "RemoveNewFolder" }
  /** For a removal for good. Without `identity`, an entry that is still there may have lost some of its content. */
  | { readonly _tag: "None"; readonly identity?: string | undefined }
)

export type UndoOf<Tag extends Undo["_tag"]> = Extract<Undo, { readonly _tag: Tag }>

/** An undo with its place in the journal. */
export interface Noted {
  readonly undo: Undo
  readonly position: number | undefined
  mark: Mark
  /** For `RestoreContent`, in the process that makes the change. */
  readonly contents?: Contents | undefined
}

/**
 * `notDone` includes undone. `changed`: done, and then another process wrote there. `lost`: what the undo needs is
 * gone, or the disk does not show what happened.
 */
export type State = "notDone" | "done" | "changed" | "lost"

export const writtenOf = (stamp: Stamp | undefined, content: Content): Written => ({
  size: Number(stamp?.size),
  time: `${stamp?.mtimeNs}`,
  checksum: typeof content !== "string" && content.length <= INLINE_BYTES ? crc32(content) : undefined,
})

/** The number of a removed inode is soon used again. */
export const identityOf = (stamp: Stamp | undefined): string => `${stamp?.ino}:${stamp?.ctimeNs}`

/** The file that holds the only copy of something if the undo is not run. */
export const backupOf = (undo: Undo): string | undefined =>
  undo._tag === "RestoreBackup" || (undo._tag === "MoveBack" && undo.isBackup) ? undo.from : undefined

const writtenState = ({ fs }: Io, real: string, now: Stamp | undefined, written: Written): DiskEffect<State> => {
  if (!now?.isFile() || Number(now.size) !== written.size) return Effect.succeed("changed")
  if (written.checksum === undefined) return Effect.succeed(`${now.mtimeNs}` === written.time ? "done" : "changed")
  return Effect.map(fs.readFile(real), (bytes) => (crc32(bytes) === written.checksum ? "done" : "changed"))
}

/** A folder that is being restored has this mode until the end, which tells it from one that another has made. */
const UNFINISHED_MODE = 0
const accessBits = (mode: number | bigint): number => Number(mode) & 0o777

export const stateOf = (io: Io, { undo, contents }: Noted): DiskEffect<State> =>
  Effect.gen(function* () {
    const { fs, disk } = io
    const now = yield* disk.stamp(undo.real)
    const isOldInode = "ino" in undo && `${now?.ino}` === undo.ino
    switch (undo._tag) {
      case "RestoreBackup":
        if (isOldInode || (yield* disk.stamp(undo.temporary))) return "notDone"
        return (yield* disk.stamp(undo.from)) ? yield* writtenState(io, undo.real, now, undo.written) : "lost"
      case "MoveBack":
        if (isOldInode) return "notDone"
        if (!(yield* disk.stamp(undo.from))) return "lost"
        return now ? "changed" : "done"
      case "RestoreContent":
        return now?.isFile() ? yield* contentState(io, undo, contents) : "lost"
      case "RestoreMode":
        if (!now || !isOldInode || (Number(now.mode) & 0o7777) === undo.mode) return "notDone"
        return accessBits(now.mode) === accessBits(undo.newMode) ? "done" : "changed"
      case "RestoreFolder":
        if (!now) return "done"
        if (!now.isDirectory()) return "changed"
        return accessBits(now.mode) === UNFINISHED_MODE ? "done" : "notDone"
      case "RemoveNewFile": {
        const temporary = yield* disk.stamp(undo.temporary)
        if (!now || (temporary && temporary.ino !== now.ino)) return "notDone"
        return yield* writtenState(io, undo.real, now, undo.written)
      }
      case "RemoveNewLink":
        if (!now) return "notDone"
        return now.isSymbolicLink() && (yield* fs.readLink(undo.real)) === undo.target ? "done" : "changed"
      case "RemoveNewFolder":
        return now?.isDirectory() ? "done" : "notDone"
      case "None":
        if (!now) return "done"
        return identityOf(now) === undo.identity ? "notDone" : "lost"
    }
  })

const restoreFolder = Effect.fnUntraced(function* (
  { fs, disk }: Io,
  { real, mode, uid, gid }: UndoOf<"RestoreFolder">,
) {
  if (!(yield* disk.stamp(real))) yield* fs.makeDirectory(real, { mode: UNFINISHED_MODE })
  yield* Effect.ignore(fs.chown(real, uid, gid))
  yield* fs.chmod(real, mode)
})

/** Only for the state `done`. */
export const runUndo = (io: Io, { undo, contents }: Noted): DiskEffect => {
  const { fs, disk } = io
  switch (undo._tag) {
    case "RestoreBackup":
    case "MoveBack":
      return fs.rename(undo.from, undo.real)
    case "RestoreContent":
      return restoreContent(io, undo, contents)
    case "RestoreMode":
      return fs.chmod(undo.real, undo.mode)
    case "RestoreFolder":
      return restoreFolder(io, undo)
    case "RemoveNewFile":
    case "RemoveNewLink":
      return fs.remove(undo.real)
    case "RemoveNewFolder":
      // Another call may have put a file in it since. Then it stays.
      return Effect.ignore(disk.removeEmptyFolder(undo.real))
    case "None":
      return Effect.fail(systemError("undo", undo.real, new Error("it was removed for good")))
  }
}
