/** Runs long computations without holding up other calls. */
import * as Effect from "effect/Effect"
import type { RunWork, Work } from "../domain/text/work.ts"
import { nextTurn } from "./call.ts"

const SLICE_MS = 8

/** Runs the work in slices, between which other calls are served and this one can be cancelled. */
export const runWork = <A>(work: Work<A>): Effect.Effect<A> =>
  Effect.suspend(() => {
    const deadline = performance.now() + SLICE_MS
    for (;;) {
      const step = work.next()
      if (step.done) return Effect.succeed(step.value)
      if (performance.now() > deadline) return Effect.zipRight(nextTurn, runWork(work))
    }
  })

export const runWorkOrFail: RunWork = <A>(work: Work<A>) =>
  Effect.flatMap(runWork(work), (result) =>
    result instanceof Error ? Effect.fail(result as Extract<A, Error>) : Effect.succeed(result as Exclude<A, Error>),
  )
