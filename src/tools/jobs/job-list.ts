/** The job_list tool: one line for each job. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { type JobRecord, JobRegistry } from "../../services/jobs.ts"

const formatAge = (ms: number): string => {
  const seconds = Math.floor(ms / 1000)
  if (seconds < 120) return `${seconds}s`
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`
  return `${Math.floor(seconds / 3600)}h`
}

const formatRow = ({ id, request, startedAt, running, stopped, exit }: JobRecord, now: number): string => {
  const status = running
    ? `running${request.tty ? " (tty)" : ""}`
    : `completed (${stopped ?? `exit ${exit?.code ?? "unknown"}`})`
  const label = request.description ? `  # ${excerpt(request.description, 60)}` : ""
  return `${id}  ${status}  ${formatAge(now - startedAt)}  ${excerpt(request.command, 120)}${label}`
}

export const jobList = defineTool({
  name: "job_list",
  description: "List the jobs of every client: id, state, age, command. Running ones first, then the newest.",
  access: "read",
  parameters: {},
  handler: Effect.fnUntraced(function* () {
    const { budget } = yield* Call
    const jobs = yield* (yield* JobRegistry).list
    const now = yield* Clock.currentTimeMillis
    const records = jobs.map((job) => job.record()).reverse()
    records.sort((a, b) => Number(b.running) - Number(a.running))
    const rows = records.map((record) => formatRow(record, now))
    const notice = (shown: number): string =>
      `[${rows.length - shown} more jobs not shown; job_output still reads them by id]`
    return budget.fitLines(rows, notice).text || "No jobs."
  }),
})
