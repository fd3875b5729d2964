/** What the repeat of a keyed call says, when a crash or a shutdown has cut that call off. */
import * as Effect from "effect/Effect"
import { type AfterCutOff, CutOff } from "../mcp/tool.ts"
import { Call } from "../services/call.ts"
import { Workspace } from "../services/files.ts"
import { JobRegistry } from "../services/jobs.ts"
import { renderJob } from "./jobs/render.ts"

/** A command is never run again: that it has no record does not prove that it did not start. */
export const afterCutOffCommand: AfterCutOff<JobRegistry | Call> = Effect.fnUntraced(function* ({ keyId }) {
  const job = yield* (yield* JobRegistry).findByKey(keyId)
  if (!job) return yield* new CutOff({ known: "There is no record of its command, which may or may not have started." })
  const { id, running } = job.record()
  const heading = `Its command ${running ? "is still running" : "has ended"}. Background job ID: ${id}`
  const budget = (yield* Call).budget.less("Error: ", new CutOff({ known: "" }).message)
  return yield* new CutOff({ known: renderJob(job, budget, { heading, ifEmpty: "no output", notes: [] }) })
})

const MADE =
  "The server stopped during the call with this idempotency key, but all its changes had been made, so it was not run again. Its result was lost: view the files for their content and Version."

/** For a tool whose only effect is what it changes through `Workspace`. */
export const afterCutOffChange: AfterCutOff<Workspace> = Effect.fnUntraced(function* ({ keyId, startedAt }) {
  const outcome = yield* (yield* Workspace).outcomeOf(keyId, startedAt)
  if (outcome === "unknown") return yield* new CutOff({})
  return outcome === "made" ? MADE : undefined
})
