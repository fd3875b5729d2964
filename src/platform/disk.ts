/** What a safe change needs and the FileSystem service lacks: exact times, a cheap fsync and extended attributes. */
import * as node from "node:fs"
import { lstat } from "node:fs/promises"
import { constants } from "node:os"
import { promisify } from "node:util"
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import { systemError } from "./system-error.ts"

/** The state of a directory entry, with times in nanoseconds. A link is not followed. */
export type Stamp = node.BigIntStats

/** Extended attributes by name. On Linux an ACL is one of them. */
export type Attributes = ReadonlyMap<string, Buffer>

export interface Disk {
  /** Undefined if nothing is there. */
  readonly stamp: (path: string) => Effect.Effect<Stamp | undefined, PlatformError>
  /** Waits until the file or folder is on the disk. The wait is never on the main thread. */
  readonly sync: (path: string) => Effect.Effect<void, PlatformError>
  /** Fails unless all of them can be read. */
  readonly attributes: (path: string) => Effect.Effect<Attributes, PlatformError>
  readonly setAttribute: (path: string, name: string, value: Buffer) => Effect.Effect<void, PlatformError>
  readonly removeAttribute: (path: string, name: string) => Effect.Effect<void, PlatformError>
}

/** Node has four threads for file work. One always stays free of syncs, for the other calls. */
const SYNCS_AT_ONCE = 3

type Xattr = typeof import("@napi-rs/xattr")

const openFile = promisify(node.open)
const closeFile = promisify(node.close)
const syncFile = promisify(node.fsync)

const hasCode = (error: unknown, ...codes: ReadonlyArray<string>): boolean =>
  codes.includes((error as NodeJS.ErrnoException).code ?? "")

const stampNow = (path: string): Stamp | undefined => node.lstatSync(path, { bigint: true, throwIfNoEntry: false })

const openForSync = async (path: string, inline: boolean): Promise<number> => {
  const open = inline ? node.openSync : openFile
  try {
    return await open(path, node.constants.O_RDONLY)
  } catch (error) {
    // The mode of a file may allow writing and not reading.
    if (hasCode(error, "EACCES")) return open(path, node.constants.O_WRONLY)
    throw error
  }
}

const syncPath = async (path: string, inline: boolean): Promise<void> => {
  const descriptor = await openForSync(path, inline)
  try {
    await syncFile(descriptor)
  } catch (error) {
    // Some file systems have no sync. Any other failure means that the data may not be stored.
    if (!hasCode(error, "EINVAL", "ENOTSUP", "ENOSYS")) throw error
  } finally {
    await (inline ? node.closeSync : closeFile)(descriptor)
  }
}

const attributeNames = async (xattr: Xattr, path: string, inline: boolean): Promise<ReadonlyArray<string>> => {
  try {
    return await (inline ? xattr.listAttributesSync : xattr.listAttributes)(path)
  } catch (error) {
    // The library gives the error number only in its message.
    const { ENOTSUP, ENOSYS } = constants.errno
    if ([ENOTSUP, ENOSYS].some((number) => String(error).endsWith(`(os error ${number})`))) return []
    throw error
  }
}

const readAttributes = async (xattr: Xattr, path: string, inline: boolean): Promise<Attributes> => {
  const attributes = new Map<string, Buffer>()
  for (const name of await attributeNames(xattr, path, inline)) {
    const value = await (inline ? xattr.getAttributeSync : xattr.getAttribute)(path, name)
    if (value === null) throw new Error(`the attribute ${name} cannot be read`)
    attributes.set(name, value)
  }
  return attributes
}

const attempt = <A>(method: string, path: string, run: () => Promise<A>): Effect.Effect<A, PlatformError> =>
  Effect.tryPromise({ try: run, catch: (cause) => systemError(method, path, cause) })

/** `mayRunInline` says when a small operation may run on the main thread. */
export const makeDisk = (mayRunInline: (path: string) => boolean): Effect.Effect<Disk> =>
  Effect.map(Effect.makeSemaphore(SYNCS_AT_ONCE), (syncs) => {
    let loaded: Xattr | undefined
    const withXattr = <A>(method: string, path: string, run: (xattr: Xattr) => Promise<A>) =>
      attempt(method, path, async () => {
        loaded ??= await import("@napi-rs/xattr")
        return run(loaded)
      })

    const stamp: Disk["stamp"] = (path) =>
      Effect.suspend(() =>
        mayRunInline(path)
          ? Effect.try({ try: () => stampNow(path), catch: (cause) => systemError("lstat", path, cause) })
          : attempt("lstat", path, () => lstat(path, { bigint: true })),
      ).pipe(
        Effect.catchIf(
          (error) => hasCode(error.cause, "ENOENT", "ENOTDIR"),
          () => Effect.succeed(undefined),
        ),
      )

    return {
      stamp,
      sync: (path) => syncs.withPermits(1)(attempt("fsync", path, () => syncPath(path, mayRunInline(path)))),
      attributes: (path) => withXattr("listxattr", path, (xattr) => readAttributes(xattr, path, mayRunInline(path))),
      setAttribute: (path, name, value) =>
        withXattr("setxattr", path, (xattr) => xattr.setAttribute(path, name, value)),
      removeAttribute: (path, name) => withXattr("removexattr", path, (xattr) => xattr.removeAttribute(path, name)),
    }
  })
