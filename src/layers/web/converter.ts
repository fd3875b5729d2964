/** Runs conversions in worker threads, which are ended on failure, on interruption and after idling. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as RcMap from "effect/RcMap"
import type * as Scope from "effect/Scope"
import type { Rendered, Source } from "../../domain/web/page.ts"
import { startWorker, type Worker } from "../../platform/worker.ts"
import { ConversionFailed } from "../../services/web.ts"

/** Large pages queue apart from the others, and their worker is not kept: its heap would stay large. */
const LARGE_BYTES = 2 ** 20
const HEAP = { maxOldGenerationSizeMb: 256, maxYoungGenerationSizeMb: 8 }
const IDLE = "30 seconds"
/** A worker costs about 30 MB, so a second one for small pages starts only behind a conversion this slow. */
const HEAD_START = "500 millis"

/** Undefined for binary content. */
type Conversion<R = never> = Effect.Effect<Rendered | undefined, ConversionFailed, R>
type ScopedWorker = Effect.Effect<Worker, ConversionFailed, Scope.Scope>

const newWorker: ScopedWorker = Effect.acquireRelease(
  Effect.try(() => startWorker("convert", { resourceLimits: HEAP })),
  (worker) => Effect.sync(() => void worker.terminate()),
).pipe(Effect.mapError(({ cause }) => new ConversionFailed({ cause })))

const convertIn = Effect.fnUntraced(function* (getWorker: ScopedWorker, source: Source) {
  const worker = yield* getWorker
  return yield* Effect.async<Rendered | undefined, ConversionFailed>((resume) => {
    const fail = (cause: Error): void => resume(new ConversionFailed({ cause }))
    worker.once("error", fail).once("message", (rendered: Rendered | undefined) => {
      worker.off("error", fail)
      resume(Effect.succeed(rendered))
    })
    worker.postMessage(source)
  })
}, Effect.scoped)

export const makeConverter: Effect.Effect<(source: Source) => Conversion, never, Scope.Scope> = Effect.gen(
  function* () {
    // Not a Pool: that checks for idle workers on a fixed timer, and would end one just after its last page.
    const workers = yield* RcMap.make({ lookup: (_name: string) => newWorker, idleTimeToLive: IDLE })
    /** The one that was used last is used next, so that the other can end. */
    const free = ["second", "first"]
    const smallQueue = yield* Effect.makeSemaphore(free.length)
    const largeQueue = yield* Effect.makeSemaphore(1)
    const headStart = yield* Effect.makeSemaphore(1)

    const convertInFreeWorker = Effect.fnUntraced(function* (source: Source) {
      const name = yield* Effect.acquireRelease(
        Effect.sync(() => free.pop() as string),
        (name) => Effect.sync(() => free.push(name)),
      )
      return yield* convertIn(RcMap.get(workers, name), source).pipe(
        // Only after the release: RcMap leaves the idle timer running for an entry that is invalidated while in use.
        Effect.onError(() => RcMap.invalidate(workers, name)),
      )
    }, Effect.scoped)

    const convertSmall = (source: Source): Conversion<Scope.Scope> =>
      Effect.forkScoped(convertInFreeWorker(source)).pipe(
        Effect.tap((fiber) => Effect.timeoutOption(Fiber.await(fiber), HEAD_START)),
        headStart.withPermits(1),
        Effect.flatMap(Fiber.join),
      )

    return (source) =>
      source.bytes.length > LARGE_BYTES
        ? largeQueue.withPermits(1)(convertIn(newWorker, source))
        : smallQueue.withPermits(1)(Effect.scoped(convertSmall(source)))
  },
)
