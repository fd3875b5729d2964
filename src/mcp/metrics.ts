/** Counts of calls, and the Prometheus text format. */

export type Outcome = "ok" | "error" | "cancelled"

export interface Gauge {
  readonly name: string
  readonly help: string
  readonly samples: ReadonlyArray<readonly [labels: Readonly<Record<string, string>>, value: number]>
}

const BUCKETS_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, Infinity]

const sample = (name: string, labels: Readonly<Record<string, string>>, value: number): string => {
  const escaped = (text: string): string => text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")
  const pairs = Object.entries(labels).map(([key, text]) => `${key}="${escaped(text)}"`)
  return `${name}${pairs.length > 0 ? `{${pairs.join(",")}}` : ""} ${value}\n`
}

const family = (name: string, type: string, help: string, samples: ReadonlyArray<string>): string =>
  `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${samples.join("")}`

const gauge = ({ name, help, samples }: Gauge): string =>
  family(
    name,
    "gauge",
    help,
    samples.map(([labels, value]) => sample(name, labels, value)),
  )

interface Tally extends Record<Outcome, number> {
  seconds: number
  /** Calls that took at most each bucket's time. */
  readonly within: Array<number>
}

export class CallMetrics {
  readonly #tools = new Map<string, Tally>()
  inFlight = 0

  /** `tool` must come from a bounded set, never straight from a caller. */
  record(tool: string, outcome: Outcome, seconds: number): void {
    const tally = this.#tools.get(tool) ?? {
      ok: 0,
      error: 0,
      cancelled: 0,
      seconds: 0,
      within: BUCKETS_SECONDS.map(() => 0),
    }
    this.#tools.set(tool, tally)
    tally[outcome]++
    tally.seconds += seconds
    for (const [index, bound] of BUCKETS_SECONDS.entries()) if (seconds <= bound) (tally.within[index] as number)++
  }

  render(gauges: ReadonlyArray<Gauge>): string {
    const tools = [...this.#tools]
    const count = ({ ok, error, cancelled }: Tally): number => ok + error + cancelled
    const counter = (name: string, help: string, read: (tally: Tally) => number): string =>
      family(
        name,
        "counter",
        help,
        tools.map(([tool, tally]) => sample(name, { tool }, read(tally))),
      )
    const duration = "bezalel_tool_duration_seconds"
    const histogram = tools.flatMap(([tool, tally]) => [
      ...BUCKETS_SECONDS.map((bound, index) =>
        sample(
          `${duration}_bucket`,
          { tool, le: bound === Infinity ? "+Inf" : `${bound}` },
          tally.within[index] as number,
        ),
      ),
      sample(`${duration}_sum`, { tool }, tally.seconds),
      sample(`${duration}_count`, { tool }, count(tally)),
    ])
    return [
      counter("bezalel_tool_calls_total", "Tool calls that have ended.", count),
      counter("bezalel_tool_errors_total", "Tool calls that gave an error.", ({ error }) => error),
      counter(
        "bezalel_tool_cancellations_total",
        "Tool calls whose caller left or cancelled.",
        ({ cancelled }) => cancelled,
      ),
      family(duration, "histogram", "How long tool calls took.", histogram),
      gauge({ name: "bezalel_tool_calls_in_flight", help: "Tool calls under way.", samples: [[{}, this.inFlight]] }),
      gauge({
        name: "process_resident_memory_bytes",
        help: "Resident memory.",
        samples: [[{}, process.memoryUsage.rss()]],
      }),
      ...gauges.map(gauge),
    ].join("")
  }
}

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
