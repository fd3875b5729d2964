/** The call path: whatever happens to every call, on every transport, happens here. */
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import * as Tracer from "effect/Tracer"
import { Budget } from "../domain/budget/budget.ts"
import { clipMiddle, excerpt } from "../domain/text/clip.ts"
import { Call } from "../services/call.ts"
import { idempotent } from "./idempotency.ts"
import { CallMetrics } from "./metrics.ts"
import { observer } from "./observe.ts"
import type { CallRequest, CallResult, Content, Listing, Tool, ToolFailure, ToolOutput } from "./tool.ts"
import { checkArgumentNames } from "./unknown-arguments.ts"

/** The tools that one caller can see and call. A transport serves this and knows nothing else. */
export interface Toolbox {
  readonly list: Effect.Effect<ReadonlyArray<Listing>>
  readonly call: (request: CallRequest) => Effect.Effect<CallResult>
  /** The answer to a call that a shutdown cut off. */
  readonly interrupted: CallResult
  readonly metrics: CallMetrics
}

export interface ToolboxOptions {
  readonly maxOutput: number
  /** Where calls are counted. */
  readonly metrics?: CallMetrics | undefined
  /** Neither lists nor runs a tool that changes anything. */
  readonly readOnly?: boolean
  /** Even a tool that changes nothing refuses an unknown argument: a note would spoil its result, as with JSON. */
  readonly refuseUnknown?: boolean
}

export const SHUTTING_DOWN = "the server is shutting down and stopped this call, which may have had a partial effect."

const cutNotice = (cut: number): string => `\n... [${cut} characters truncated: ask for less at a time] ...\n`

const render = (output: ToolOutput, note: string, room: number): ReadonlyArray<Content> => {
  const parts: ReadonlyArray<Content> = typeof output === "string" ? [{ type: "text", text: output }] : output
  const last = parts.findLast((part) => part.type === "text")
  return parts.map((part) =>
    part.type === "text"
      ? { type: "text", text: clipMiddle(part === last ? part.text + note : part.text, room, cutNotice).toWellFormed() }
      : part,
  )
}

const explain = (cause: Cause.Cause<ToolFailure>): Effect.Effect<string> => {
  const failure = Cause.failureOption(cause)
  if (failure._tag === "Some") return Effect.succeed(failure.value.message)
  return Effect.as(
    Effect.logError("a tool failed unexpectedly", cause),
    `internal error: ${String(Cause.squash(cause))}. The call may have had an effect: check before you repeat it.`,
  )
}

export const makeToolbox = <R>(
  tools: ReadonlyArray<Tool<R>>,
  { maxOutput, readOnly = false, refuseUnknown = false, metrics = new CallMetrics() }: ToolboxOptions,
): Effect.Effect<Toolbox, never, Exclude<R, Call> | Scope.Scope> =>
  Effect.gen(function* () {
    const services = yield* Effect.context<Exclude<R, Call>>()
    const byName = new Map(tools.map((tool) => [tool.listing.name, tool]))
    const offered = ({ annotations }: Listing): boolean => !readOnly || annotations?.readOnlyHint === true
    const listings = tools.map((tool) => tool.listing).filter(offered)

    const fail = (message: string): CallResult => ({
      content: render(`Error: ${message}`, "", maxOutput),
      isError: true,
    })
    const answer = (work: Effect.Effect<CallResult, ToolFailure>): Effect.Effect<CallResult> =>
      Effect.catchAllCause(work, (cause) => Effect.map(explain(cause), fail))

    const run = ({ name, args, onProgress }: CallRequest): Effect.Effect<CallResult, ToolFailure> => {
      const tool = byName.get(name)
      if (!tool) {
        const known = listings.map((listing) => listing.name).join(", ")
        return Effect.fail({ message: `Unknown tool: ${excerpt(name, 80)}. There are: ${known}` })
      }
      if (!offered(tool.listing))
        return Effect.fail({ message: `${name} is not available: this server is read-only (--read-only).` })
      const checked = checkArgumentNames(tool, args, refuseUnknown)
      if (checked._tag === "Left") return Effect.fail(checked.left)
      const note = checked.right
      const call = Call.of({
        budget: new Budget(maxOutput).less(note),
        room: maxOutput - note.length,
        report: (progress) => (onProgress ? Effect.sync(() => onProgress(progress)) : Effect.void),
      })
      // Of the caller's context only the current span counts: a tool uses the services that the toolbox was made with.
      const context = (caller: Context.Context<never>): Context.Context<R> => {
        const span = Context.getOption(caller, Tracer.ParentSpan)
        const own = Context.add(services, Call, call) as Context.Context<R>
        return span._tag === "Some" ? Context.add(own, Tracer.ParentSpan, span.value) : own
      }
      return Effect.map(Effect.mapInputContext(tool.run(args), context), (output) => ({
        content: render(output, note, maxOutput),
      }))
    }

    const runOnce = yield* idempotent((request: CallRequest) => answer(Effect.suspend(() => run(request))))

    const observe = yield* observer(metrics)

    return {
      metrics,
      list: Effect.succeed(listings),
      call: (request) =>
        observe(
          byName.has(request.name) ? request.name : "unknown",
          request,
          answer(Effect.suspend(() => runOnce(request))),
        ),
      interrupted: fail(SHUTTING_DOWN),
    }
  })
