/** The job_kill tool: ends a job, and fails if any of its processes is left. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { defineTool } from "../../mcp/tool.ts"
import { JobRegistry } from "../../services/jobs.ts"
import { jobId } from "./parameters.ts"

class Unkillable extends Data.TaggedError("Unkillable")<{ readonly pids: ReadonlyArray<number> }> {
  override get message(): string {
    return `processes ${this.pids.join(", ")} outlived SIGKILL: they belong to another user, or are stuck in the kernel. Look at them with ps.`
  }
}

export const jobKill = defineTool({
  name: "job_kill",
  description: "End a job and every process it started (TERM, then KILL after 2 s). Its output stays readable.",
  access: "destroy",
  parameters: { job_id: jobId },
  handler: Effect.fnUntraced(function* ({ job_id }) {
    const job = yield* (yield* JobRegistry).get(job_id)
    yield* job.kill
    const { unkillable, stopped } = job.record()
    if (unkillable) return yield* new Unkillable({ pids: unkillable })
    const wasGone = stopped === undefined || stopped === "died"
    return `Background job ${job_id} terminated successfully${wasGone ? " (it had already ended by itself)" : ""}`
  }),
})
