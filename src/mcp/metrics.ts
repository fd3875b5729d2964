/** The metrics of one server's calls, and the Prometheus text format. */
import * as MetricBoundaries from "effect/MetricBoundaries"
import type * as MetricHook from "effect/MetricHook"
import * as MetricKey from "effect/MetricKey"
import type * as MetricPair from "effect/MetricPair"
import * as MetricRegistry from "effect/MetricRegistry"
import * as MetricState from "effect/MetricState"
import * as Option from "effect/Option"

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"

export type Outcome = "ok" | "error" | "cancelled"

type Labels = Readonly<Record<string, string>>

/** A value that is read when the metrics are asked for. */
export interface Gauge {
  readonly name: string
  readonly help: string
  readonly samples: ReadonlyArray<readonly [labels: Labels, value: number]>
}

const CALLS = MetricKey.counter("bezalel_tool_calls_total", { description: "Tool calls that have ended." })
const ERRORS = MetricKey.counter("bezalel_tool_errors_total", { description: "Tool calls that gave an error." })
const CANCELLATIONS = MetricKey.counter("bezalel_tool_cancellations_total", {
  description: "Tool calls whose caller left or cancelled.",
})
const DURATION = MetricKey.histogram(
  "bezalel_tool_duration_seconds",
  MetricBoundaries.fromIterable([0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60]),
  "How long tool calls took.",
)
const IN_FLIGHT = MetricKey.gauge("bezalel_tool_calls_in_flight", { description: "Tool calls under way." })
const MEMORY = MetricKey.gauge("process_resident_memory_bytes", { description: "Resident memory." })

const FAMILIES = [
  [CALLS, "counter"],
  [ERRORS, "counter"],
  [CANCELLATIONS, "counter"],
  [DURATION, "histogram"],
  [IN_FLIGHT, "gauge"],
  [MEMORY, "gauge"],
] as const

const escapeLabel = (text: string): string => text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")

const sample = (name: string, labels: Labels, value: number | bigint): string => {
  const pairs = Object.entries(labels).map(([key, text]) => `${key}="${escapeLabel(text)}"`)
  return pairs.length > 0 ? `${name}{${pairs.join(",")}} ${value}\n` : `${name} ${value}\n`
}

const family = (name: string, type: string, help: string, samples: ReadonlyArray<string>): string =>
  `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${samples.join("")}`

const samplesOf = ({ metricKey: { name, tags }, metricState: state }: MetricPair.MetricPair.Untyped): Array<string> => {
  const labels = Object.fromEntries(tags.map(({ key, value }) => [key, value]))
  if (MetricState.isCounterState(state)) return [sample(name, labels, state.count)]
  if (MetricState.isGaugeState(state)) return [sample(name, labels, state.value)]
  if (!MetricState.isHistogramState(state)) return []
  const buckets = state.buckets.map(([bound, count]) =>
    sample(`${name}_bucket`, { ...labels, le: bound === Infinity ? "+Inf" : `${bound}` }, count),
  )
  return [...buckets, sample(`${name}_sum`, labels, state.sum), sample(`${name}_count`, labels, state.count)]
}

const renderGauge = ({ name, help, samples }: Gauge): string => {
  const lines = samples.map(([labels, value]) => sample(name, labels, value))
  return family(name, "gauge", help, lines)
}

type ToolMetrics = Readonly<
  Record<"calls" | "error" | "cancelled", MetricHook.MetricHook.Counter<number>> & {
    duration: MetricHook.MetricHook.Histogram
  }
>

/** It has a registry of its own: `Metric.counter` and the like write to a global one, which embedded servers share. */
export class CallMetrics {
  readonly #registry = MetricRegistry.make()
  readonly #inFlight = this.#registry.getGauge(IN_FLIGHT)
  readonly #byTool = new Map<string, ToolMetrics>()

  started(): void {
    this.#inFlight.modify(1)
  }

  /** `tool` must come from a bounded set, never straight from a caller. */
  ended(tool: string, outcome: Outcome, seconds: number): void {
    const metrics = this.#byTool.get(tool) ?? this.#register(tool)
    this.#inFlight.modify(-1)
    metrics.calls.update(1)
    metrics.duration.update(seconds)
    if (outcome !== "ok") metrics[outcome].update(1)
  }

  render(gauges: ReadonlyArray<Gauge>): string {
    this.#registry.getGauge(MEMORY).update(process.memoryUsage.rss())
    const snapshot = this.#registry.snapshot()
    const own = FAMILIES.map(([{ name, description }, type]) => {
      const samples = snapshot.filter(({ metricKey }) => metricKey.name === name).flatMap(samplesOf)
      return family(name, type, Option.getOrThrow(description), samples)
    })
    return [...own, ...gauges.map(renderGauge)].join("")
  }

  #register(tool: string): ToolMetrics {
    const metrics = {
      calls: this.#registry.getCounter(MetricKey.tagged(CALLS, "tool", tool)),
      error: this.#registry.getCounter(MetricKey.tagged(ERRORS, "tool", tool)),
      cancelled: this.#registry.getCounter(MetricKey.tagged(CANCELLATIONS, "tool", tool)),
      duration: this.#registry.getHistogram(MetricKey.tagged(DURATION, "tool", tool)),
    }
    this.#byTool.set(tool, metrics)
    return metrics
  }
}
