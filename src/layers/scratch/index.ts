import { mkdirSync, mkdtempSync, statSync } from "node:fs"
import { rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Scratch, type ScratchFile, ScratchUnavailable } from "../../services/scratch.ts"

export interface ScratchLimits {
  readonly bytes: number
  readonly hours: number
}

const unavailable = (error: unknown): ScratchUnavailable => new ScratchUnavailable({ reason: (error as Error).message })

export const makeScratchLayer = (limits: ScratchLimits): Layer.Layer<Scratch> =>
  Layer.scoped(
    Scratch,
    Effect.gen(function* () {
      const clock = yield* Effect.clock
      const lifetime = limits.hours * 3_600_000
      /** Oldest first. */
      const finished = new Map<string, { readonly bytes: number; readonly expires: number }>()
      const anyFinished = yield* Effect.makeLatch()
      let folder: string | undefined
      let used = 0
      let serial = 0

      yield* Effect.addFinalizer(() =>
        Effect.ignore(Effect.tryPromise(async () => folder && rm(folder, { recursive: true, force: true }))),
      )

      // Made on first use, and again if a command has emptied the temporary folder.
      const unsafePath = (name: string): string => {
        if (!folder || !statSync(folder, { throwIfNoEntry: false })) {
          mkdirSync(tmpdir(), { recursive: true })
          folder = mkdtempSync(join(tmpdir(), "bezalel-"))
        }
        return join(folder, `${++serial}-${name}`)
      }

      const evictWhile = (more: (expires: number) => boolean): void => {
        for (const [path, { bytes, expires }] of finished) {
          if (!more(expires)) break
          finished.delete(path)
          used -= bytes
          rm(path, { force: true }).catch(() => {})
        }
      }

      const unsafeFile = (name: string): ScratchFile => {
        const path = unsafePath(name)
        let bytes = 0
        return {
          path,
          grow: (more) => {
            evictWhile(() => used + more > limits.bytes)
            if (used + more > limits.bytes) return false
            used += more
            bytes += more
            return true
          },
          finish: () => {
            finished.set(path, { bytes, expires: clock.unsafeCurrentTimeMillis() + lifetime })
            anyFinished.unsafeOpen()
          },
        }
      }

      const expire = Effect.suspend(() => {
        const now = clock.unsafeCurrentTimeMillis()
        evictWhile((expires) => expires <= now)
        const [oldest] = finished.values()
        return oldest ? Effect.sleep(oldest.expires - now) : Effect.zipRight(anyFinished.close, anyFinished.await)
      })
      yield* Effect.forkScoped(Effect.forever(expire))

      const save = (name: string, text: string): Effect.Effect<string, ScratchUnavailable> =>
        Effect.tryPromise({
          try: async () => {
            const file = unsafeFile(name)
            if (!file.grow(Buffer.byteLength(text))) throw new Error("the logs of running jobs fill its budget")
            await writeFile(file.path, text)
              .catch(async (error) => {
                // Half a file would only keep the disk full.
                await rm(file.path, { force: true })
                throw error
              })
              .finally(file.finish)
            return file.path
          },
          catch: unavailable,
        })

      const lend: Scratch["Type"]["lend"] = (name, text) =>
        Effect.acquireRelease(
          Effect.tryPromise({
            try: async () => {
              const path = unsafePath(name)
              await writeFile(path, text)
              return path
            },
            catch: unavailable,
          }),
          (path) => Effect.ignore(Effect.tryPromise(() => rm(path))),
        )

      return { unsafePath, unsafeFile, save, lend }
    }),
  )

export const ScratchLive: Layer.Layer<Scratch> = makeScratchLayer({ bytes: 512 * 2 ** 20, hours: 8 })
