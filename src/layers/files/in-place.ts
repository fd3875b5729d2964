/** Writes over a file's own bytes, and takes such a write back, also one that a crash has torn. */
import type { File } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { versionOf } from "../../domain/files/version.ts"
import type { DiskEffect, Io } from "./io.ts"
import { SET_ID_BITS } from "./permissions.ts"
import { writeContent } from "./temp-files.ts"
import type { Content } from "./transaction.ts"
import type { State, UndoOf } from "./undo.ts"

const PIECE_BYTES = 2 ** 20

export interface Contents {
  readonly old: Uint8Array
  readonly new: Content
}

/** Truncates last, so that the file is never empty, its old blocks stay allocated, and a restore needs no free space. */
export const overwrite = Effect.fnUntraced(function* ({ fs }: Io, path: string, content: Content) {
  const file = yield* fs.open(path, { flag: "r+" })
  yield* file.truncate(yield* writeContent(fs, file, content))
}, Effect.scoped)

/** The copies are not synced, so a power cut may have damaged them. */
const loadCopies = Effect.fnUntraced(function* ({ fs }: Io, { copies }: UndoOf<"RestoreContent">) {
  if (!copies) return undefined
  const old = yield* fs.readFile(copies.old)
  return versionOf(old) === copies.oldVersion ? { old, new: copies.new } : undefined
})

const nextPiece = (file: File): DiskEffect<Uint8Array> =>
  Effect.map(
    file.readAlloc(PIECE_BYTES),
    Option.getOrElse(() => new Uint8Array()),
  )

const isMixOf = (piece: Uint8Array, a: Uint8Array, b: Uint8Array): boolean =>
  Buffer.compare(piece, a) === 0 ||
  Buffer.compare(piece, b) === 0 ||
  piece.every((byte, at) => byte === a[at] || byte === b[at])

/** A write, or its undo, that stopped anywhere leaves the old byte or the new at each place. Any other is another's. */
export const contentState = Effect.fnUntraced(function* (
  io: Io,
  undo: UndoOf<"RestoreContent">,
  known: Contents | undefined,
) {
  const contents = known ?? (yield* loadCopies(io, undo))
  if (!contents) return "lost" as State
  const { old, new: fresh } = contents
  const file = yield* io.fs.open(undo.real)
  const freshFile = typeof fresh === "string" ? yield* io.fs.open(fresh) : undefined
  let isOld = true
  for (let at = 0; ; at += PIECE_BYTES) {
    const piece = yield* nextPiece(file)
    const oldPiece = old.subarray(at, at + PIECE_BYTES)
    const freshPiece = freshFile ? yield* nextPiece(freshFile) : (fresh as Uint8Array).subarray(at, at + PIECE_BYTES)
    const isCutShort = piece.length < Math.min(oldPiece.length, freshPiece.length)
    if (isCutShort || !isMixOf(piece, oldPiece, freshPiece)) return "changed"
    isOld &&= Buffer.compare(piece, oldPiece) === 0
    if (piece.length < PIECE_BYTES) break
  }
  // A write clears the set-id bits, so there may be those to put back.
  return isOld && !(undo.mode & SET_ID_BITS) ? "notDone" : "done"
}, Effect.scoped)

export const restoreContent = Effect.fnUntraced(function* (
  io: Io,
  undo: UndoOf<"RestoreContent">,
  known: Contents | undefined,
) {
  const contents = known ?? (yield* loadCopies(io, undo))
  if (contents) yield* overwrite(io, undo.real, contents.old)
  if (undo.mode & SET_ID_BITS) yield* Effect.ignore(io.fs.chmod(undo.real, undo.mode))
})
