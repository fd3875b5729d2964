// A program may embed several servers. They share nothing.
import { readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { CallMetrics } from "../../src/mcp/metrics.ts"
import { embedServer } from "../support/embedded.ts"
import { jobId } from "../support/server.ts"

const metricsOf = async ({ base }) => (await fetch(`${base}/metrics`)).text()

it("keeps the keys, jobs and metrics of two servers apart", async () => {
  const [one, two] = [await embedServer(), await embedServer()]
  const key = { headers: { "idempotency-key": "same" } }
  for (const s of [one, two, one]) await s.text("bash", { command: "echo x >> runs" }, key)
  for (const s of [one, two]) expect(readFileSync(s.at("ws/runs"), "utf8")).toBe("x\n")

  const job_id = jobId(await one.text("bash", { command: "sleep 60", run_in_background: true }))
  expect(await one.text("job_list")).toContain(job_id)
  expect(await two.text("job_kill", { job_id })).toContain("job not found")

  const [first, second] = [await metricsOf(one), await metricsOf(two)]
  expect(first).toContain('bezalel_tool_calls_total{tool="bash"} 3\n')
  expect(first).toContain('bezalel_jobs{state="running"} 1\n')
  expect(first).not.toContain("job_kill")
  expect(second).toContain('bezalel_tool_calls_total{tool="bash"} 1\n')
  expect(second).toContain('bezalel_tool_errors_total{tool="job_kill"} 1\n')
  expect(second).toContain('bezalel_jobs{state="running"} 0\n')
})

it("writes a call's metrics in the Prometheus text format", () => {
  const metrics = new CallMetrics()
  for (const _ of [1, 2, 3, 4]) metrics.started()
  metrics.ended("a", "ok", 0.5)
  metrics.ended("a", "error", 2)
  metrics.ended("a", "cancelled", 61)
  const text = metrics.render([{ name: "g", help: "A gauge.", samples: [[{ l: 'x"\\\n' }, 7]] }])
  expect(text.replace(/(?<=^process_resident_memory_bytes )\d+/m, "N")).toBe(`\
# HELP bezalel_tool_calls_total Tool calls that have ended.
# TYPE bezalel_tool_calls_total counter
bezalel_tool_calls_total{tool="a"} 3
# HELP bezalel_tool_errors_total Tool calls that gave an error.
# TYPE bezalel_tool_errors_total counter
bezalel_tool_errors_total{tool="a"} 1
# HELP bezalel_tool_cancellations_total Tool calls whose caller left or cancelled.
# TYPE bezalel_tool_cancellations_total counter
bezalel_tool_cancellations_total{tool="a"} 1
# HELP bezalel_tool_duration_seconds How long tool calls took.
# TYPE bezalel_tool_duration_seconds histogram
bezalel_tool_duration_seconds_bucket{tool="a",le="0.001"} 0
bezalel_tool_duration_seconds_bucket{tool="a",le="0.005"} 0
bezalel_tool_duration_seconds_bucket{tool="a",le="0.025"} 0
bezalel_tool_duration_seconds_bucket{tool="a",le="0.1"} 0
bezalel_tool_duration_seconds_bucket{tool="a",le="0.5"} 1
bezalel_tool_duration_seconds_bucket{tool="a",le="2.5"} 2
bezalel_tool_duration_seconds_bucket{tool="a",le="10"} 2
bezalel_tool_duration_seconds_bucket{tool="a",le="60"} 2
bezalel_tool_duration_seconds_bucket{tool="a",le="+Inf"} 3
bezalel_tool_duration_seconds_sum{tool="a"} 63.5
bezalel_tool_duration_seconds_count{tool="a"} 3
# HELP bezalel_tool_calls_in_flight Tool calls under way.
# TYPE bezalel_tool_calls_in_flight gauge
bezalel_tool_calls_in_flight 1
# HELP process_resident_memory_bytes Resident memory.
# TYPE process_resident_memory_bytes gauge
process_resident_memory_bytes N
# HELP g A gauge.
# TYPE g gauge
g{l="x\\"\\\\\\n"} 7
`)
})
