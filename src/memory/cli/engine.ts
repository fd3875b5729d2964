/** Opens the memory for a command. */

import * as Effect from "effect/Effect"
import { UsageError } from "../../cli/errors.ts"
import { logFields, loggingLayer } from "../../cli/logging.ts"
import { decoded, type Inputs } from "../../cli/sources.ts"
import * as Param from "../../domain/schema/param.ts"
import { statOf } from "../../platform/stat.ts"
import { memoryLayer } from "../layers/memory.ts"
import { permissionsOf, rootOf } from "./settings.ts"

const logFlags = Param.object({
  "log-level": Param.optional(logFields["log-level"]),
  "log-format": Param.optional(logFields["log-format"]),
})

export const withMemory = Effect.fnUntraced(function* <A, E, R>(inputs: Inputs, work: Effect.Effect<A, E, R>) {
  const logging = loggingLayer(yield* decoded(logFlags, "", inputs.flags))
  const memory = memoryLayer({ root: rootOf(inputs), permissions: yield* permissionsOf(inputs) })
  return yield* work.pipe(Effect.provide(memory), Effect.provide(logging))
})

/** On a mistyped root, a command that only reads would make an empty store and report success. */
export const requireRoot = (inputs: Inputs): Effect.Effect<void, UsageError> =>
  statOf(rootOf(inputs))
    ? Effect.void
    : new UsageError({ problem: `there is no memory at ${rootOf(inputs)}: name it with --root or BEZIAL_ROOT` })
