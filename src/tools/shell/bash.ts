/** The bash tool: runs a command, and answers with its output, or with a job's id if it is still running. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { type Job, JobRegistry } from "../../services/jobs.ts"
import { Settings } from "../../services/settings.ts"
import { afterCutOffCommand } from "../cut-off.ts"
import { MAX_WAIT_SECONDS, parseWaitFor, waitFor, waitSeconds } from "../jobs/parameters.ts"
import { renderJob } from "../jobs/render.ts"
import { noMatchNote, waitUpTo } from "../jobs/wait.ts"

/** A command that ends this soon, often by failing, is answered whole instead of becoming a job. */
const QUICK_EXIT_MS = 100

const waitForQuickExit = (job: Job): Effect.Effect<unknown> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) => {
    const leftMs = job.record().startedAt + QUICK_EXIT_MS - now
    return leftMs > 0 ? Effect.timeoutOption(job.exited, leftMs) : Effect.void
  })

/** The timeout holds no call, so it may be longer than a wait. A caller who meant milliseconds is told. */
const longTimeoutNote = (timeout: number | undefined): string | undefined =>
  timeout && timeout > MAX_WAIT_SECONDS
    ? `[timeout is in seconds: it is killed after ${Math.round(timeout / 60)} minutes. job_kill ends it now]`
    : undefined

const render = (job: Job, budget: Budget, wasPromoted: boolean, waitNote: string | undefined): string => {
  const { id, running, exit, request } = job.record()
  if (running && !exit) {
    const heading = wasPromoted
      ? `Command is taking longer than expected and has been moved to background.\n\nBackground job ID: ${id}`
      : `Background job started with ID: ${id}`
    return renderJob(job, budget, { heading, notes: [waitNote, longTimeoutNote(request.timeout)] })
  }
  const survivors = running ? `The shell has exited; what it left running goes on. Background job ID: ${id}` : undefined
  return renderJob(job, budget, { ifEmpty: exit?.code ? "" : "no output", notes: [waitNote, survivors] })
}

export const bash = defineTool({
  name: "bash",
  description:
    "Run a command in a new bash: no state carries over, stdin is empty. Gives stdout and stderr together, and the exit code if not 0. " +
    "A slow command goes on as a job (see job_output). For a server, set run_in_background, and wait_for its ready line. " +
    "Prefer view, edit, grep and glob to cat, sed and find.",
  access: "destroy",
  afterCutOff: afterCutOffCommand,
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
    const { budget } = yield* Call
    const pattern = yield* parseWaitFor(args.wait_for)
    const { command, description, timeout, tty = false, run_in_background: background = false } = args
    const seconds = args.auto_background_after || (yield* Settings).autoBackgroundAfter
    const cwd = yield* (yield* Workspace).find(args.working_dir ?? ".")
    const job = yield* jobs.start({ command, description, cwd, tty, timeout, background })

    const event = pattern ? job.output.find(pattern, 0) : Effect.as(job.exited, "ended" as const)
    const outcome = background && !pattern ? "matched" : yield* waitUpTo(seconds, job, event)
    if (outcome === "matched") yield* waitForQuickExit(job)

    if (job.record().running) yield* jobs.keep(job)
    const wasPromoted = outcome === "deadline" && !background
    return render(job, budget, wasPromoted, pattern && noMatchNote(outcome, seconds, job))
  }, Effect.scoped),
})
