/** Bounds the memory of parallel changes. Those that read much take turns, and only with others of about their size. */
import * as Effect from "effect/Effect"

/** Largest first. A change may go on from a smaller lane to a larger, and never back, so none can deadlock. */
const LANES = [
  { overBytes: 16 * 2 ** 20, atOnce: 1 },
  { overBytes: 2 ** 20, atOnce: 4 },
]

/** Waits until a change may read this many more bytes into memory. */
export type Reserve = (bytes: number) => Effect.Effect<void>

/** What `work` reserves is free again when it ends. */
export type WithMemory = <A, E, R>(work: (reserve: Reserve) => Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>

export const makeMemoryLimit = (): WithMemory => {
  const lanes = LANES.map(({ overBytes, atOnce }) => ({ overBytes, turns: Effect.unsafeMakeSemaphore(atOnce) }))
  return (work) =>
    Effect.suspend(() => {
      const held = new Set<Effect.Semaphore>()
      let total = 0
      const reserve: Reserve = (bytes) =>
        Effect.suspend(() => {
          total += bytes
          const turns = lanes.find(({ overBytes }) => total > overBytes)?.turns
          if (!turns || held.has(turns)) return Effect.void
          return Effect.uninterruptibleMask((restore) => Effect.map(restore(turns.take(1)), () => void held.add(turns)))
        })
      return Effect.ensuring(
        work(reserve),
        Effect.forEach(held, (turns) => turns.release(1), { discard: true }),
      )
    })
}
