import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { excerpt } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { type Job, JobRegistry } from "../../services/jobs.ts"

const age = (ms: number): string => {
  const seconds = Math.floor(ms / 1000)
  return seconds < 120
    ? `${seconds}s`
    : seconds < 7200
      ? `${Math.floor(seconds / 60)}m`
      : `${Math.floor(seconds / 3600)}h`
}

const row = ({ id, state, startedAt, request }: Job, now: number): string => {
  const { running, stopped, exit } = state()
  const status = running ? `running${request.tty ? " (tty)" : ""}` : `completed (${stopped ?? `exit ${exit?.code}`})`
  const label = request.description ? `  # ${excerpt(request.description, 60)}` : ""
  return `${id}  ${status}  ${age(now - startedAt)}  ${excerpt(request.command, 120)}${label}`
}

export const jobList = defineTool({
  name: "job_list",
  description: "List the jobs of every client: id, state, age, command. Running ones first, then the newest.",
  access: "read",
  parameters: {},
  handler: Effect.fnUntraced(function* () {
    const jobs = (yield* (yield* JobRegistry).list).toReversed()
    jobs.sort((a, b) => Number(b.state().running) - Number(a.state().running))
    const now = yield* Clock.currentTimeMillis
    const notice = (count: number): string => `[${count} more jobs not shown; job_output still reads them by id]`
    let room = (yield* Call).room - notice(jobs.length).length
    const rows = jobs
      .map((job) => row(job, now))
      .filter((line) => {
        room -= line.length + 1
        return room >= 0
      })
    return [...rows, ...(rows.length < jobs.length ? [notice(jobs.length - rows.length)] : [])].join("\n") || "No jobs."
  }),
})
