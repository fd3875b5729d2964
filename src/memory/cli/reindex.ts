/** `bezalel memory reindex`: builds the search index again from the documents. */
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import type { Inputs } from "../../cli/sources.ts"
import { plural } from "../../domain/text/clip.ts"
import { Memory } from "../services/memory.ts"
import { requireRoot, withMemory } from "./engine.ts"

export const reindex = Effect.fnUntraced(function* (inputs: Inputs) {
  yield* requireRoot(inputs)
  const rebuild = Effect.flatMap(Memory, (memory) => memory.reindex)
  const { documents, facts } = yield* withMemory(inputs, rebuild)
  yield* Console.log(`Indexed ${plural(facts, "fact")} in ${plural(documents, "document")}.`)
})
