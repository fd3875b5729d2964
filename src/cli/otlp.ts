/** Sends Effect's spans through the OpenTelemetry SDK, which reads its endpoint, headers and sampler from the environment. */
import * as OtelTracer from "@effect/opentelemetry/Tracer"
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http"
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto"
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources"
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Tracer from "effect/Tracer"
import { version } from "../version.ts"

/** A failure's message may quote a file or a page, so a span gets only its kind. */
const withoutMessage = (exit: Exit.Exit<unknown, unknown>): Exit.Exit<unknown, unknown> => {
  if (Exit.isSuccess(exit) || Exit.isInterrupted(exit)) return exit
  return Exit.fail((Cause.squash(exit.cause) as { readonly _tag?: string } | undefined)?._tag ?? "Error")
}

/** @effect/opentelemetry reads the caller's sampling decision only from `traceFlags`. */
const withSampling = (span: Tracer.AnySpan): Tracer.AnySpan =>
  span._tag === "ExternalSpan" ? OtelTracer.makeExternalSpan({ ...span, traceFlags: Number(span.sampled) }) : span

/** Keeps failure messages out of spans, and follows the caller's sampling decision. */
const adapted = (tracer: Tracer.Tracer): Tracer.Tracer =>
  Tracer.make({
    context: tracer.context,
    span: (name, parent, ...rest) => {
      const span = tracer.span(name, Option.map(parent, withSampling), ...rest)
      const end = span.end.bind(span)
      span.end = (time, exit) => end(time, withoutMessage(exit))
      return span
    },
  })

export const otlpLayer = (protocol: "http/protobuf" | "http/json"): Layer.Layer<never> =>
  Layer.unwrapScoped(
    Effect.gen(function* () {
      const ours = resourceFromAttributes({ "service.name": "bezalel", "service.version": version })
      const provider = new BasicTracerProvider({
        resource: ours.merge(detectResources({ detectors: [envDetector] })),
        spanProcessors: [
          new BatchSpanProcessor(protocol === "http/json" ? new JsonExporter() : new ProtobufExporter()),
        ],
      })
      // A collector that is down must not hold up the exit.
      const flush = Effect.interruptible(Effect.tryPromise(() => provider.shutdown()))
      yield* Effect.addFinalizer(() => Effect.ignore(Effect.timeout(flush, "1 second")))
      const tracer = yield* Effect.provideService(
        OtelTracer.make,
        OtelTracer.OtelTracer,
        provider.getTracer("bezalel", version),
      )
      return Layer.merge(Layer.setTracer(adapted(tracer)), Layer.setTracerEnabled(true))
    }),
  )
