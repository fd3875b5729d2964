import * as Effect from "effect/Effect"
import type { Work } from "../domain/text/work.ts"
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
