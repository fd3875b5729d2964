/** Opens the memory for a command. */
import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import type { Failure } from "../../cli/command.ts"
import { UsageError } from "../../cli/errors.ts"
import { logFields, loggingLayer } from "../../cli/logging.ts"
import { decoded, type Inputs } from "../../cli/sources.ts"
import * as Param from "../../domain/schema/param.ts"
import { memoryLayer } from "../layers/memory.ts"
import type { Memory } from "../services/memory.ts"
import { permissionsOf, rootOf } from "./settings.ts"

const logFlags = Param.object({
  "log-level": Param.optional(logFields["log-level"]),
  "log-format": Param.optional(logFields["log-format"]),
})

export const withMemory = <A>(inputs: Inputs, work: Effect.Effect<A, Failure, Memory>): Effect.Effect<A, Failure> =>
  Effect.gen(function* () {
    const logging = loggingLayer(yield* decoded(logFlags, "", inputs.flags))
    const memory = memoryLayer({ root: rootOf(inputs), permissions: yield* permissionsOf(inputs) })
    return yield* work.pipe(Effect.provide(memory), Effect.provide(logging))
  })

/** On a mistyped root, a command that only reads would make an empty store and report success. */
export const requireRoot = (inputs: Inputs): Effect.Effect<void, UsageError> =>
  existsSync(rootOf(inputs))
    ? Effect.void
    : new UsageError({ problem: `there is no memory at ${rootOf(inputs)}: name it with --root or BEZIAL_ROOT` })
