/** What is recorded of each call: a metric, a log line and a span. None holds arguments or results. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import * as Tracer from "effect/Tracer"
import type { CallMetrics } from "./metrics.ts"
import type { CallRequest, CallResult } from "./tool.ts"

/** `tool` is a known tool's name, or "unknown". */
export type Observe = (tool: string, request: CallRequest, work: Effect.Effect<CallResult>) => Effect.Effect<CallResult>

/** A span is marked as failed only by a failure. */
class ToolError extends Data.TaggedError("ToolError")<{ readonly result: CallResult }> {}

const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/

const callerSpan = (traceparent: unknown): Tracer.ExternalSpan | undefined => {
  const [, traceId, spanId, flags = ""] = TRACEPARENT.exec(typeof traceparent === "string" ? traceparent : "") ?? []
  return traceId && spanId
    ? Tracer.externalSpan({ traceId, spanId, sampled: Number.parseInt(flags, 16) % 2 === 1 })
    : undefined
}

/** Named as OpenTelemetry's conventions for MCP have it. */
const traced: Observe = (tool, { traceparent }, work) =>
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

export const observer = (metrics: CallMetrics): Effect.Effect<Observe> =>
  Effect.map(
    FiberRef.get(FiberRef.currentTracerEnabled),
    (tracing): Observe =>
      (tool, request, work) =>
        Effect.acquireUseRelease(
          Effect.sync(() => {
            metrics.inFlight++
            return performance.now()
          }),
          () => (tracing ? traced(tool, request, work) : work),
          (start, exit) => {
            const ms = performance.now() - start
            const outcome = exit._tag === "Failure" ? "cancelled" : exit.value.isError ? "error" : "ok"
            metrics.inFlight--
            metrics.record(tool, outcome, ms / 1000)
            return Effect.logDebug("call", { tool, ms: Math.round(ms), outcome })
          },
        ),
  )
