import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import type { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { type Job, JobRegistry } from "../../services/jobs.ts"
import { Settings } from "../../services/settings.ts"
import { showJob } from "./report.ts"
import { matcherOf, timeoutNote, unmatched, waitFor, waitSeconds, waitUpTo } from "./wait.ts"

/** A command that ends this soon, often by failing, is answered whole instead of becoming a job. */
const QUICK_MS = 100

const show = (
  job: Job,
  promoted: boolean,
  notes: ReadonlyArray<string | undefined>,
): Effect.Effect<string, never, Call> => {
  const { running, exit } = job.state()
  if (running && !exit) {
    const heading = promoted
      ? `Command is taking longer than expected and has been moved to background.\n\nBackground job ID: ${job.id}`
      : `Background job started with ID: ${job.id}`
    return showJob(job, { heading, notes: [...notes, timeoutNote(job.request.timeout)] })
  }
  const survivors = running
    ? `The shell has exited; what it left running goes on. Background job ID: ${job.id}`
    : undefined
  return showJob(job, { silence: exit?.code ? undefined : "no output", notes: [...notes, survivors] })
}

export const bash = defineTool({
  name: "bash",
  description:
    "Run a command in a new bash: no state carries over, stdin is empty. Gives stdout and stderr together, and the exit code if not 0. " +
    "A slow command goes on as a job (see job_output). For a server, set run_in_background, and wait_for its ready line. " +
    "Prefer view, edit, grep and glob to cat, sed and find.",
  access: "destroy",
  parameters: {
    command: Param.string(""),
    description: Param.optional(Param.string("A label for job_list")),
    working_dir: Param.optional(Param.path("Default: the workspace")),
    run_in_background: Param.optional(Param.boolean("Return a job id at once")),
    auto_background_after: waitSeconds("Seconds to wait before it goes on as a job"),
    timeout: Param.optional(Param.number("Seconds, not ms, until it is killed (default: never)")),
    wait_for: waitFor,
    tty: Param.optional(Param.boolean("Give it a terminal, for job_input")),
  },
  handler: Effect.fnUntraced(function* (args) {
    const jobs = yield* JobRegistry
    const matcher = yield* matcherOf(args.wait_for)
    const background = args.run_in_background ?? false
    const seconds = args.auto_background_after || (yield* Settings).autoBackgroundAfter
    const job = yield* jobs.start({
      command: args.command,
      description: args.description,
      cwd: yield* (yield* Workspace).find(args.working_dir ?? "."),
      tty: args.tty ?? false,
      timeout: args.timeout,
      background,
    })

    const event = matcher ? job.output.find(matcher, 0) : Effect.as(job.exited, "ended" as const)
    const outcome = matcher || !background ? yield* waitUpTo(seconds, job, event) : "matched"
    const quick = job.startedAt + QUICK_MS - (yield* Clock.currentTimeMillis)
    if (outcome === "matched" && quick > 0) yield* Effect.timeoutOption(job.exited, quick)

    if (job.state().running) yield* jobs.keep(job)
    return yield* show(job, outcome === "deadline" && !background, [matcher && unmatched(outcome, seconds, job)])
  }, Effect.scoped),
})
