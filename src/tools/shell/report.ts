/** How a job is shown in a result. */
import * as Effect from "effect/Effect"
import { Call } from "../../services/call.ts"
import type { Cursor, Job } from "../../services/jobs.ts"

interface Layout {
  readonly heading?: string
  readonly from?: Cursor
  /** Stands in for the output when there is none. */
  readonly silence?: string | undefined
  readonly notes?: ReadonlyArray<string | undefined>
}

const ending = ({ state, request }: Job): ReadonlyArray<string | undefined> => {
  const { exit, stopped, unkillable } = state()
  return [
    stopped === "timed out" ? `Command timed out after ${request.timeout} s and was killed.` : undefined,
    unkillable && `These processes could not be killed: ${unkillable.join(", ")}`,
    exit?.code ? `Exit code ${exit.code}${exit.signal ? ` (${exit.signal})` : ""}` : undefined,
  ]
}

/** The heading, as much of the output as fits, how the job ended, the notes, and the cursor while it runs. */
export const showJob = (
  job: Job,
  { heading, from = 0, silence, notes = [] }: Layout,
): Effect.Effect<string, never, Call> =>
  Effect.map(Call, ({ room }) => {
    const top = heading ? `${heading}\n\n` : ""
    const cursor = job.state().running ? `[Cursor: ${job.output.cursor()}]` : undefined
    const bottom = [...ending(job), ...notes, cursor].filter(Boolean).join("\n")
    const output = job.output.read(from, room - top.length - bottom.length - 1) || (silence ?? "")
    return top + output + (bottom && output && !output.endsWith("\n") ? "\n" : "") + bottom
  })

export const showStatus = (
  job: Job,
  from: Cursor,
  ...notes: ReadonlyArray<string | undefined>
): Effect.Effect<string, never, Call> =>
  Effect.suspend(() => {
    const { running, exit, stopped } = job.state()
    return showJob(job, {
      heading: `Status: ${running ? "running" : "completed"}${stopped ? ` (${stopped})` : ""}`,
      from,
      silence: from === 0 ? "no output" : "no new output",
      notes: [!running && exit?.code === 0 ? "Exit code 0" : undefined, ...notes],
    })
  })
