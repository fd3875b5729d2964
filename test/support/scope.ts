import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import * as Scope from "effect/Scope"
import { onTestFinished } from "vitest"

/** Runs an effect in a scope that closes when the test ends. */
export const untilTestEnds = <A, E>(effect: Effect.Effect<A, E, Scope.Scope>) => {
  const scope = Effect.runSync(Scope.make())
  onTestFinished(() => Effect.runPromise(Scope.close(scope, Exit.void)))
  return effect.pipe(Scope.extend(scope), Logger.withMinimumLogLevel(LogLevel.Error), Effect.runPromise)
}
