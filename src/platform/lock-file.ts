/** Locks that the system frees when their holder dies. They also hold between containers that share a volume. */
import { closeSync, openSync } from "node:fs"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

const LOCK_EX = 2
const LOCK_NB = 4

/** Gives the function that frees the lock, or undefined if another holds it. Throws if the file cannot be made. */
export type TryLock = (file: string) => (() => void) | undefined

/** Node has no `flock`, so it comes from the C library. */
export const loadTryLock = async (): Promise<TryLock> => {
  const { default: koffi } = await import("koffi")
  const flock = koffi.load(null).func("int flock(int, int)")
  return (file) => {
    const descriptor = openSync(file, "a", 0o600)
    if (flock(descriptor, LOCK_EX | LOCK_NB) === 0) return () => closeSync(descriptor)
    const errno = koffi.errno()
    closeSync(descriptor)
    if (errno === koffi.os.errno.EAGAIN) return undefined
    throw new Error(`its file system has no locks (error ${errno})`)
  }
}

/** Runs `take`, and frees the lock that it gives when the scope closes. False if it gave none. */
export const holdInScope = <E>(take: Effect.Effect<ReturnType<TryLock>, E>): Effect.Effect<boolean, E, Scope.Scope> =>
  Effect.acquireRelease(take, (free) => Effect.sync(() => free?.())).pipe(Effect.map((free) => free !== undefined))
