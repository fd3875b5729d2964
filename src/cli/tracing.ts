/** Traces are exported when the standard OpenTelemetry variables ask for it. Only then is the SDK loaded. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

/** The OTLP protocol in force, or undefined when tracing is off. */
export const tracingProtocol = (env: NodeJS.ProcessEnv): string | undefined => {
  const exporter = env.OTEL_TRACES_EXPORTER
  const wanted = exporter
    ? /\botlp\b/.test(exporter)
    : env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT
  if (!wanted || env.OTEL_SDK_DISABLED?.toLowerCase() === "true") return undefined
  return env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf"
}

export const tracingLayer = (env: NodeJS.ProcessEnv): Layer.Layer<never> => {
  const protocol = tracingProtocol(env)
  if (protocol === undefined) return Layer.empty
  // These variables are often set for another program in the pod, so a wrong protocol does not stop the start.
  if (protocol !== "http/protobuf" && protocol !== "http/json") {
    return Layer.effectDiscard(
      Effect.logWarning(`traces are off: the OTLP protocol must be http/protobuf or http/json, not ${protocol}`),
    )
  }
  return Layer.unwrapEffect(Effect.promise(async () => (await import("./otlp.ts")).otlpLayer(protocol)))
}
