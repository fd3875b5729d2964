/** What the memory's tools share: the caller, an optional space, and a JSON result that is never cut. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import * as Param from "../../domain/schema/param.ts"
import { withHints } from "../../mcp/hints.ts"
import { type Access, defineTool, type Tool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Caller, formatResult, Memory, type Method } from "../services/memory.ts"

export type MemoryTool = Tool<Memory | Caller | Call>

class ResultTooLarge extends Data.TaggedError("ResultTooLarge")<{ readonly limit: number }> {
  override get message(): string {
    return `the call was carried out, but the smallest page of its result is over the limit of ${this.limit} characters.`
  }
}

export const path = Param.string("The document's name, such as notes/plan.md")
export const cursor = Param.optional(Param.string("The last result's nextCursor, to get the next page"))

const space = Param.optional(Param.string("The space, if not your default one"))

interface Definition<F extends Param.Fields> {
  readonly name: string
  readonly description: string
  readonly access: Access
  readonly parameters: F
  readonly method: (memory: Memory["Type"]) => Method<NoInfer<Param.Args<F>> & { readonly budget: Budget }, object>
}

export const memoryTool = <F extends Param.Fields>({ method, parameters, ...listing }: Definition<F>): MemoryTool => {
  const tool = defineTool({
    ...listing,
    parameters: { ...parameters, space },
    handler: (given) =>
      Effect.gen(function* () {
        const args = given as Param.Args<F> & { readonly space?: string }
        const actor = yield* (yield* Caller).current
        const { budget } = yield* Call
        const run = method(yield* Memory)
        const result = yield* run({ ...actor, space: args.space ?? actor.space }, { ...args, budget })
        const text = formatResult(result)
        return budget.fits(text) ? text : yield* new ResultTooLarge({ limit: budget.chars })
      }),
  })
  return withHints(tool, { openWorld: false })
}
