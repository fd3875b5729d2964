/** Runs conversions in worker threads, which are ended on failure, on interruption and after idling. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as FiberHandle from "effect/FiberHandle"
import type * as Scope from "effect/Scope"
import type { Rendered, Source } from "../../domain/web/page.ts"
import { startWorker, type Worker } from "../../platform/worker.ts"
import { ConversionFailed } from "../../services/web.ts"

/** Large pages queue apart from the others, and their worker is not kept: its heap would stay large. */
const LARGE_BYTES = 2 ** 20
const WORKERS = { small: 2, large: 1 }
const HEAP = { maxOldGenerationSizeMb: 256, maxYoungGenerationSizeMb: 8 }
const IDLE = "30 seconds"
/** A worker costs about 30 MB, so a second one for small pages starts only behind a conversion this slow. */
const HEAD_START = "500 millis"

export type Convert = (source: Source) => Effect.Effect<Rendered | undefined, ConversionFailed>

const end = (worker: Worker): Effect.Effect<void> => Effect.sync(() => void worker.terminate())

const ask = (worker: Worker, source: Source): ReturnType<Convert> =>
  Effect.async((resume) => {
    const fail = (error: Error): void => resume(Effect.fail(new ConversionFailed({ reason: error.message })))
    worker.once("error", fail).once("message", (rendered: Rendered | undefined) => {
      worker.off("error", fail)
      resume(Effect.succeed(rendered))
    })
    worker.postMessage(source)
  })

export const makeConverter: Effect.Effect<Convert, never, Scope.Scope> = Effect.gen(function* () {
  const idle: Array<Worker> = []
  const endIdle = Effect.suspend(() => Effect.forEach(idle.splice(0), end))
  yield* Effect.addFinalizer(() => endIdle)
  const timer = yield* FiberHandle.make()
  const small = yield* Effect.makeSemaphore(WORKERS.small)
  const large = yield* Effect.makeSemaphore(WORKERS.large)

  const keep = (worker: Worker): Effect.Effect<unknown> =>
    Effect.suspend((): Effect.Effect<unknown> => {
      if (idle.length > 0) return end(worker)
      idle.push(worker)
      return FiberHandle.run(timer, Effect.interruptible(Effect.delay(endIdle, IDLE)))
    })

  const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const staggered = (work: ReturnType<Convert>): ReturnType<Convert> =>
    Effect.forkScoped(work).pipe(
      Effect.tap((fiber) => Effect.timeoutOption(Fiber.await(fiber), HEAD_START)),
      inTurn,
      Effect.flatMap(Fiber.join),
      Effect.scoped,
    )

  return (source) => {
    const isLarge = source.bytes.length > LARGE_BYTES
    const work = Effect.acquireUseRelease(
      Effect.try({
        try: () => (isLarge ? undefined : idle.pop()) ?? startWorker("convert", { resourceLimits: HEAP }),
        catch: (error) => new ConversionFailed({ reason: (error as Error).message }),
      }),
      (worker) => ask(worker, source),
      (worker, exit) => (Exit.isSuccess(exit) && !isLarge ? keep(worker) : end(worker)),
    )
    return isLarge ? large.withPermits(1)(work) : small.withPermits(1)(staggered(work))
  }
})
