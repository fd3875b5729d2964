import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { JobRegistry, UnknownCursor } from "../../services/jobs.ts"
import { Settings } from "../../services/settings.ts"
import { showStatus } from "./report.ts"
import { jobId, matcherOf, unmatched, waitFor, waitSeconds, waitUpTo } from "./wait.ts"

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
    if (!job.output.has(cursor)) return yield* new UnknownCursor({ cursor })
    const matcher = yield* matcherOf(wait_for)
    const seconds = timeout || (yield* Settings).autoBackgroundAfter
    const outcome = matcher && (yield* waitUpTo(seconds, job, job.output.find(matcher, cursor)))
    if (wait && !matcher) yield* waitUpTo(seconds, job, job.ended)
    return yield* showStatus(job, cursor, outcome && unmatched(outcome, seconds, job))
  }),
})
