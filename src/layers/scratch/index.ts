/** The live Scratch: a temporary folder, under a quota. */
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { scratchUnavailable } from "../../domain/errors/shell.ts"
import { ScratchFolder } from "../../platform/scratch-folder.ts"
import { Scratch, type ScratchFile, ScratchUnavailable } from "../../services/scratch.ts"
import { makeQuota } from "./quota.ts"

const LIMITS = { bytes: 512 * 2 ** 20, hours: 8 }

const makeScratch = Effect.fnUntraced(function* (limits: typeof LIMITS) {
  const fs = yield* FileSystem
  const folder = new ScratchFolder()
  yield* Effect.addFinalizer(() => folder.remove)
  const quota = yield* makeQuota(limits)
  const unsafeFile = (name: string): ScratchFile => quota.track(folder.newPath(name))

  const save = Effect.fnUntraced(function* (name: string, text: string) {
    const { path, grow, finish } = yield* Effect.try({ try: () => unsafeFile(name), catch: scratchUnavailable })
    const bytes = Buffer.from(text)
    if (!grow(bytes.length)) return yield* new ScratchUnavailable({ reason: "there is no room in its budget" })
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
