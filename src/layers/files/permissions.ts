/** Gives a temporary file the owner, ACL, extended attributes and mode of the file that it stands for. */
import * as Effect from "effect/Effect"
import { hasCode } from "../../domain/errors/errno.ts"
import type { OpenEntry } from "./entry.ts"
import type { DiskEffect, Io } from "./io.ts"

const ACL = "system.posix_acl_access"
/** The kernel works these out from the content, so the old values would be wrong. */
const CHECKSUMS = new Set(["security.ima", "security.evm"])
const GROUP_BITS = 0o070
export const SET_ID_BITS = 0o6000

const notAllowed = hasCode("EPERM", "EACCES", "EINVAL", "ENOTSUP", "ENOSYS")

/** False if the work is not allowed. */
const ifAllowed = (work: DiskEffect): DiskEffect<boolean> =>
  Effect.catchIf(Effect.as(work, true), notAllowed, () => Effect.succeed(false))

const copyOwner = ({ fs }: Io, { stamp }: OpenEntry, to: string): DiskEffect<boolean> =>
  ifAllowed(fs.chown(to, Number(stamp?.uid ?? -1), Number(stamp?.gid ?? -1)))

/** False if one of them cannot be read or set. */
const copyAttributes = ({ disk }: Io, from: OpenEntry, to: string): Effect.Effect<boolean> =>
  Effect.gen(function* () {
    const wanted = yield* disk.attributes(from.real)
    const present = yield* disk.attributes(to)
    // A new file takes the default ACL of its folder, which may let in users whom the old file kept out.
    if (present.has(ACL) && !wanted.has(ACL)) yield* disk.removeAttribute(to, ACL)
    for (const [name, value] of wanted) {
      const isSet = present.get(name)?.equals(value)
      if (!isSet && !CHECKSUMS.has(name)) yield* disk.setAttribute(to, name, value)
    }
  }).pipe(
    Effect.tapError((error) => Effect.logDebug(`cannot copy the attributes of ${from.real}: ${error.message}`)),
    Effect.isSuccess,
  )

/**
 * For a replacement. False if anything cannot be kept. The owner goes first, since changing it clears the set-id bits.
 * The mode goes last, since it opens the file to others.
 */
export const keepPermissions = (io: Io, old: OpenEntry, temporary: string, mode: number): DiskEffect<boolean> =>
  Effect.gen(function* () {
    if (!(yield* copyOwner(io, old, temporary))) return false
    if (!(yield* copyAttributes(io, old, temporary))) return false
    return yield* ifAllowed(io.fs.chmod(temporary, mode))
  })

/** For a new file that is modelled on another. Where something cannot be copied, the new file is the more private. */
export const copyPermissions = (io: Io, model: OpenEntry, temporary: string, mode: number): DiskEffect =>
  Effect.gen(function* () {
    let allowed = mode
    if (!(yield* copyOwner(io, model, temporary))) allowed &= ~SET_ID_BITS
    // With an ACL, the group bits are its upper limit, and not what the group may do.
    if (!(yield* copyAttributes(io, model, temporary))) allowed &= ~GROUP_BITS
    yield* io.fs.chmod(temporary, allowed)
  })

/** A rename needs no right to the file that it replaces, so that right is checked here. */
export const mustBeWritable = ({ fs }: Io, entry: OpenEntry): DiskEffect => {
  const ownerMayWrite = Number(entry.stamp?.uid) === process.geteuid?.() && entry.mode & 0o200
  return entry.kind === "missing" || ownerMayWrite ? Effect.void : fs.access(entry.real, { writable: true })
}
