/** `bezalel memory`: serves the memory on stdio, for the principal of one token. */
import * as Effect from "effect/Effect"
import type { Inputs } from "../../cli/sources.ts"
import { serveStdio } from "../../mcp/stdio.ts"
import { version } from "../../version.ts"
import { Caller } from "../services/memory.ts"
import { memoryIdentity, memoryToolbox } from "../tools/index.ts"
import { withMemory } from "./engine.ts"
import { optionsOf, tokenCheck } from "./settings.ts"

export const serve = Effect.fnUntraced(function* (inputs: Inputs) {
  const current = yield* tokenCheck(inputs)
  const { principal, space } = yield* current
  const { root, permissions } = yield* optionsOf(inputs)
  const serving = Effect.gen(function* () {
    const toolbox = yield* memoryToolbox()
    yield* Effect.logInfo("serving memory on stdio", { version, root, principal, space, permissions })
    yield* serveStdio(memoryIdentity, toolbox)
  })
  yield* withMemory(inputs, serving.pipe(Effect.scoped, Effect.provideService(Caller, { current })))
})
