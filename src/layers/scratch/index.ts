/** The live Scratch: keeps finished files until they expire, or until newer ones need their space. */
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { scratchUnavailable } from "../../domain/errors/shell.ts"
import { removeQuietly, ScratchFolder } from "../../platform/scratch-folder.ts"
import { Scratch, type ScratchFile, ScratchUnavailable } from "../../services/scratch.ts"

const LIMITS = { bytes: 512 * 2 ** 20, hours: 8 }

const makeScratch = Effect.fnUntraced(function* (limits: typeof LIMITS) {
  const fs = yield* FileSystem
  const clock = yield* Effect.clock
  const folder = new ScratchFolder()
  yield* Effect.addFinalizer(() => folder.remove)
  /** By path, oldest first. */
  const finished = new Map<string, { readonly bytes: number; readonly expiresAt: number }>()
  const hasFinishedFiles = yield* Effect.makeLatch()
  let usedBytes = 0

  const removeOldestWhile = (shouldRemove: (expiresAt: number) => boolean): void => {
    for (const [path, { bytes, expiresAt }] of finished) {
      if (!shouldRemove(expiresAt)) break
      finished.delete(path)
      usedBytes -= bytes
      void removeQuietly(path)
    }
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

  const unsafeFile = (name: string): ScratchFile => {
    const path = folder.newPath(name)
    let bytes = 0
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

  const save = Effect.fnUntraced(function* (name: string, text: string) {
    const { path, grow, finish } = yield* Effect.try({ try: () => unsafeFile(name), catch: scratchUnavailable })
    const bytes = Buffer.from(text)
    if (!grow(bytes.length))
      return yield* new ScratchUnavailable({ reason: "the logs of running jobs fill its budget" })
    yield* fs.writeFile(path, bytes).pipe(
      // Half a file would only keep the disk full.
      Effect.onError(() => Effect.ignore(fs.remove(path))),
      Effect.ensuring(Effect.sync(finish)),
      Effect.mapError((cause) => new ScratchUnavailable({ reason: cause.description ?? cause.message, cause })),
    )
    return path
  })

  return Scratch.of({ unsafeFile, save, lend: folder.scopedFile })
})

export const makeScratchLayer = (limits: typeof LIMITS): Layer.Layer<Scratch, never, FileSystem> =>
  Layer.scoped(Scratch, makeScratch(limits))

export const ScratchLive: Layer.Layer<Scratch, never, FileSystem> = makeScratchLayer(LIMITS)
