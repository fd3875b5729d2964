/** A limit on the size and age of a set of files. Finished ones stay until they expire, or newer ones need their space. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { removeFile } from "../../platform/record-file.ts"
import type { ScratchFile } from "../../services/scratch.ts"

export interface QuotaLimits {
  readonly bytes: number
  readonly hours: number
}

export interface Quota {
  /** Counts a file, which may hold some bytes already. */
  readonly track: (path: string, bytes?: number) => ScratchFile
  /** Removes a finished file now. */
  readonly remove: (path: string) => void
  /** False if no file is finished. */
  readonly removeOldest: () => boolean
}

export const makeQuota = Effect.fnUntraced(function* (
  limits: QuotaLimits,
): Effect.fn.Return<Quota, never, Scope.Scope> {
  const clock = yield* Effect.clock
  /** By path, oldest first. */
  const finished = new Map<string, { readonly bytes: number; readonly expiresAt: number }>()
  const hasFinishedFiles = yield* Effect.makeLatch()
  let usedBytes = 0

  const remove = (path: string): void => {
    usedBytes -= finished.get(path)?.bytes ?? 0
    if (finished.delete(path)) removeFile(path)
  }

  const removeOldestWhile = (shouldRemove: (expiresAt: number) => boolean): void => {
    for (const [path, { expiresAt }] of finished) {
      if (!shouldRemove(expiresAt)) break
      remove(path)
    }
  }

  const removeOldest = (): boolean => {
    const [path] = finished.keys()
    if (path) remove(path)
    return path !== undefined
  }

  const removeExpiredAndWait = Effect.suspend(() => {
    const now = clock.unsafeCurrentTimeMillis()
    removeOldestWhile((expiresAt) => expiresAt <= now)
    const [oldest] = finished.values()
    if (oldest) return Effect.sleep(oldest.expiresAt - now)
    hasFinishedFiles.unsafeClose()
    return hasFinishedFiles.await
  })
  yield* Effect.forkScoped(Effect.forever(removeExpiredAndWait))

  const track = (path: string, firstBytes = 0): ScratchFile => {
    let bytes = firstBytes
    usedBytes += bytes
    const grow = (more: number): boolean => {
      removeOldestWhile(() => usedBytes + more > limits.bytes)
      if (usedBytes + more > limits.bytes) return false
      usedBytes += more
      bytes += more
      return true
    }
    const finish = (): void => {
      finished.set(path, { bytes, expiresAt: clock.unsafeCurrentTimeMillis() + limits.hours * 3_600_000 })
      hasFinishedFiles.unsafeOpen()
    }
    return { path, grow, finish }
  }

  return { track, remove, removeOldest }
})
