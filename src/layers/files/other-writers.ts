/** Tells whether another process has changed a file. Commands do not take the server's locks. */
import * as Effect from "effect/Effect"
import type { Stamp } from "../../platform/disk.ts"
import { ChangedByAnother, type FileError } from "../../services/files.ts"
import type { OpenEntry } from "./entry.ts"
import { type DiskEffect, during, type Io } from "./io.ts"

/** What a file held at some moment. */
export interface Snapshot {
  /** Undefined if nothing was there. */
  readonly stamp: Stamp | undefined
  /** Undefined if the content was not in memory. */
  readonly content: Uint8Array | undefined
}

export const NOTHING: Snapshot = { stamp: undefined, content: undefined }

const sameData = (a: Stamp, b: Stamp): boolean => a.size === b.size && a.mtimeNs === b.mtimeNs

/** The change time also moves with the mode, owner, attributes and number of links. */
export const sameStamp = (a: Stamp | undefined, b: Stamp | undefined): boolean =>
  a && b ? sameData(a, b) && a.ino === b.ino && a.ctimeNs === b.ctimeNs && a.mode === b.mode : a === b

export const snapshotOf = ({ stamp, seen }: OpenEntry): Snapshot => ({ stamp, content: seen.content })

/**
 * Whether `path` is still as in the snapshot, also after a rename. Bytes decide where they are known, because
 * two writes within one tick of the clock get the same time.
 */
export const stillHolds = ({ fs, disk }: Io, path: string, { stamp, content }: Snapshot): DiskEffect<boolean> =>
  Effect.gen(function* () {
    const now = yield* disk.stamp(path)
    if (!now || !stamp) return now === stamp
    if (now.size !== stamp.size) return false
    if (!content || !stamp.isFile()) return sameData(now, stamp)
    return now.isFile() && Buffer.compare(yield* fs.readFile(path), content) === 0
  })

/** Fails with `ChangedByAnother` unless the check passes. */
export const ensure = (path: string, check: DiskEffect<boolean>): Effect.Effect<void, FileError> =>
  Effect.flatMap(during("check", path)(check), (passed) => (passed ? Effect.void : new ChangedByAnother({ path })))
