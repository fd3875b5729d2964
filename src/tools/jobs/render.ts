/** How a job is shown in a result. */
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { Call } from "../../services/call.ts"
import type { Cursor, Job, JobRecord } from "../../services/jobs.ts"

/** The lines after the output. Those that are undefined are left out. */
export type Notes = ReadonlyArray<string | undefined>

interface Layout {
  readonly heading?: string
  readonly from?: Cursor
  /** Shown when there is no output. */
  readonly ifEmpty?: string
  readonly notes: Notes
}

const DIED_NOTE =
  "The server was killed while this ran, and it ended before the restart. Its exit code is unknown: it may not have finished."

const exitNotes = ({ running, exit, stopped, unkillable, request }: JobRecord): Notes => [
  stopped === "died" ? DIED_NOTE : undefined,
  stopped === "server stopped" ? "It was killed because the server was stopped." : undefined,
  running || stopped || exit ? undefined : "Its exit code is unknown, since the server was restarted while it ran.",
  stopped === "timed out" ? `Command timed out after ${request.timeout} s and was killed.` : undefined,
  unkillable && `These processes could not be killed: ${unkillable.join(", ")}`,
  exit?.code ? `Exit code ${exit.code}${exit.signal ? ` (${exit.signal})` : ""}` : undefined,
]

/** The heading, as much of the output as fits, how the job ended, the notes, and the cursor while it runs. */
export const renderJob = (job: Job, budget: Budget, { heading, from = 0, ifEmpty = "", notes }: Layout): string => {
  const record = job.record()
  const top = heading ? `${heading}\n\n` : ""
  const cursor = record.running ? `[Cursor: ${job.output.cursor()}]` : undefined
  const bottom = [...exitNotes(record), ...notes, cursor].filter(Boolean).join("\n")
  const output = job.output.read(from, budget.less(top, "\n", bottom)) || ifEmpty
  const needsLineEnd = bottom && output && !output.endsWith("\n")
  return top + output + (needsLineEnd ? "\n" : "") + bottom
}

/** As `renderJob`, under a line that gives the job's status. */
export const renderStatus = (job: Job, from: Cursor, notes: Notes): Effect.Effect<string, never, Call> =>
  Effect.map(Call, ({ budget }) => {
    const { running, exit, stopped } = job.record()
    return renderJob(job, budget, {
      heading: `Status: ${running ? "running" : "completed"}${stopped ? ` (${stopped})` : ""}`,
      from,
      ifEmpty: from === 0 ? "no output" : "no new output",
      notes: [!running && exit?.code === 0 ? "Exit code 0" : undefined, ...notes],
    })
  })
