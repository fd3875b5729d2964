/** The metrics of one server's calls, and the Prometheus text format. */
import * as MetricBoundaries from "effect/MetricBoundaries"
import * as MetricHook from "effect/MetricHook"
import * as MetricKey from "effect/MetricKey"

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"

export type Outcome = "ok" | "error" | "cancelled"

type Labels = Readonly<Record<string, string>>

/** A value that is read when the metrics are asked for. */
export interface Gauge {
  readonly name: string
  readonly help: string
  readonly samples: ReadonlyArray<readonly [labels: Labels, value: number]>
}

const ERRORS = MetricKey.counter("bezalel_tool_errors_total")
const CANCELLATIONS = MetricKey.counter("bezalel_tool_cancellations_total")
const BUCKETS = MetricBoundaries.fromIterable([0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60])
const DURATION = MetricKey.histogram("bezalel_tool_duration_seconds", BUCKETS)

const escapeLabel = (text: string): string => text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")

const sample = (name: string, labels: Labels, value: number): string => {
  const pairs = Object.entries(labels).map(([key, text]) => `${key}="${escapeLabel(text)}"`)
  return pairs.length > 0 ? `${name}{${pairs.join(",")}} ${value}\n` : `${name} ${value}\n`
}

const family = (name: string, type: string, help: string, samples: ReadonlyArray<string>): string =>
  `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${samples.join("")}`

const gauge = ({ name, help, samples }: Gauge): string => {
  const lines = samples.map(([labels, value]) => sample(name, labels, value))
  return family(name, "gauge", help, lines)
}

class ToolMetrics {
  readonly error = MetricHook.counter(ERRORS)
  readonly cancelled = MetricHook.counter(CANCELLATIONS)
  /** Its count is that of all the calls. */
  readonly duration = MetricHook.histogram(DURATION)
}

const durationSamples = ([tool, { duration }]: [string, ToolMetrics]): Array<string> => {
  const { buckets, sum, count } = duration.get()
  const lines = buckets.map(([bound, calls]) =>
    sample(`${DURATION.name}_bucket`, { tool, le: bound === Infinity ? "+Inf" : `${bound}` }, calls),
  )
  return [...lines, sample(`${DURATION.name}_sum`, { tool }, sum), sample(`${DURATION.name}_count`, { tool }, count)]
}

/** Not `Metric.counter` and the like: they write to a global registry, which embedded servers would share. */
export class CallMetrics {
  readonly #byTool = new Map<string, ToolMetrics>()
  #inFlight = 0

  started(): void {
    this.#inFlight++
  }

  /** `tool` must come from a bounded set, never straight from a caller. */
  ended(tool: string, outcome: Outcome, seconds: number): void {
    const metrics = this.#byTool.get(tool) ?? new ToolMetrics()
    this.#byTool.set(tool, metrics)
    this.#inFlight--
    if (outcome !== "ok") metrics[outcome].update(1)
    metrics.duration.update(seconds)
  }

  render(gauges: ReadonlyArray<Gauge>): string {
    const tools = [...this.#byTool]
    const counter = (name: string, field: keyof ToolMetrics, help: string): string => {
      const lines = tools.map(([tool, metrics]) => sample(name, { tool }, metrics[field].get().count))
      return family(name, "counter", help, lines)
    }
    const memory = process.memoryUsage.rss()
    return [
      counter("bezalel_tool_calls_total", "duration", "Tool calls that have ended."),
      counter(ERRORS.name, "error", "Tool calls that gave an error."),
      counter(CANCELLATIONS.name, "cancelled", "Tool calls whose caller left or cancelled."),
      family(DURATION.name, "histogram", "How long tool calls took.", tools.flatMap(durationSamples)),
      gauge({ name: "bezalel_tool_calls_in_flight", help: "Tool calls under way.", samples: [[{}, this.#inFlight]] }),
      gauge({ name: "process_resident_memory_bytes", help: "Resident memory.", samples: [[{}, memory]] }),
      ...gauges.map(gauge),
    ].join("")
  }
}
