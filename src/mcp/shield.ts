import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"

/**
 * For a finalizer that waits. A second interruption of a fiber, as by a second signal, reaches its children and so ends
 * their timeouts early. This runs the finalizer in a fiber that is not a child.
 */
export const shielded = (finalizer: Effect.Effect<unknown>): Effect.Effect<unknown> =>
  Effect.flatMap(Effect.forkDaemon(finalizer), Fiber.join)
