/** What is recorded of each call: a metric, a log line and a span. None holds arguments or results. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import * as FiberRef from "effect/FiberRef"
import * as Tracer from "effect/Tracer"
import type { CallMetrics, Outcome } from "./metrics.ts"
import type { CallRequest, CallResult } from "./tool.ts"

/** Carries an error result through a span, which only a failure marks as failed. */
class ToolError extends Data.TaggedError("ToolError")<{ readonly result: CallResult }> {}

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/

const callerSpan = (traceparent: unknown): Tracer.ExternalSpan | undefined => {
  const [, traceId, spanId, flags = ""] = TRACEPARENT.exec(typeof traceparent === "string" ? traceparent : "") ?? []
  if (!traceId || !spanId) return undefined
  return Tracer.externalSpan({ traceId, spanId, sampled: Number.parseInt(flags, 16) % 2 === 1 })
}

/** The names follow OpenTelemetry's conventions for MCP. */
const traced = (tool: string, traceparent: unknown, work: Effect.Effect<CallResult>): Effect.Effect<CallResult> =>
  work.pipe(
    Effect.filterOrFail(
      (result) => !result.isError,
      (result) => new ToolError({ result }),
    ),
    Effect.withSpan(`tools/call ${tool}`, {
      kind: "server",
      parent: callerSpan(traceparent),
      attributes: { "mcp.method.name": "tools/call", "gen_ai.tool.name": tool },
      captureStackTrace: false,
    }),
    Effect.catchAll(({ result }) => Effect.succeed(result)),
  )

const outcomeOf = (exit: Exit.Exit<CallResult>): Outcome => {
  if (exit._tag === "Failure") return "cancelled"
  return exit.value.isError ? "error" : "ok"
}

/** `tool` is a known tool's name, or "unknown". */
export const observe = (
  metrics: CallMetrics,
  tool: string,
  { traceparent }: CallRequest,
  work: Effect.Effect<CallResult>,
): Effect.Effect<CallResult> =>
  Effect.acquireUseRelease(
    Effect.sync(() => {
      metrics.started()
      return performance.now()
    }),
    () => FiberRef.getWith(FiberRef.currentTracerEnabled, (isOn) => (isOn ? traced(tool, traceparent, work) : work)),
    (start, exit) => {
      const ms = performance.now() - start
      const outcome = outcomeOf(exit)
      metrics.ended(tool, outcome, ms / 1000)
      return Effect.logDebug("call", { tool, ms: Math.round(ms), outcome })
    },
  )
