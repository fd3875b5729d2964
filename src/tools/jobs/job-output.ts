/** The job_output tool: shows a job's output, at once or after a wait. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { defineTool, InvalidArguments } from "../../mcp/tool.ts"
import { JobRegistry } from "../../services/jobs.ts"
import { Settings } from "../../services/settings.ts"
import { jobId, parseWaitFor, waitFor, waitSeconds } from "./parameters.ts"
import { renderStatus } from "./render.ts"
import { noMatchNote, waitUpTo } from "./wait.ts"

export const jobOutput = defineTool({
  name: "job_output",
  description: "Read a job's status and output; reading consumes nothing. Use wait or wait_for instead of polling.",
  access: "read",
  parameters: {
    job_id: jobId,
    wait: Param.optional(Param.boolean("Wait for the job to end")),
    wait_for: waitFor,
    timeout: waitSeconds("Seconds to wait at most; the job goes on"),
    cursor: Param.optional(Param.integer("The last [Cursor: N], to get only what is new")),
  },
  handler: Effect.fnUntraced(function* ({ job_id, wait, wait_for, timeout, cursor = 0 }) {
    const job = yield* (yield* JobRegistry).get(job_id)
    if (!job.output.has(cursor)) {
      const problem = `cursor ${cursor} was not given out for this job. Pass the N of its last [Cursor: N], or leave cursor out.`
      return yield* new InvalidArguments({ problem })
    }
    const pattern = yield* parseWaitFor(wait_for)
    const seconds = timeout || (yield* Settings).autoBackgroundAfter
    if (wait && !pattern) yield* waitUpTo(seconds, job, job.ended)
    const outcome = pattern && (yield* waitUpTo(seconds, job, job.output.find(pattern, cursor)))
    return yield* renderStatus(job, cursor, [outcome && noMatchNote(outcome, seconds, job)])
  }),
})
