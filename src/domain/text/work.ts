/** Long computations that can pause. */
import type * as Effect from "effect/Effect"

/** A computation that yields now and then, so that whoever runs it can let other calls in. */
export type Work<A> = Generator<void, A, void>

/** Runs work that returns either its result or a tagged error. The error becomes the failure of the Effect. */
export type RunWork = <A>(work: Work<A>) => Effect.Effect<Exclude<A, Error>, Extract<A, Error>>

/** Runs the work with no pause, as a worker thread may. */
export const finish = <A>(work: Work<A>): A => {
  for (;;) {
    const step = work.next()
    if (step.done) return step.value
  }
}

/** True on every 4096th step of a loop whose steps are small. */
export const timeToYield = (step: number): boolean => (step & 4095) === 4095
