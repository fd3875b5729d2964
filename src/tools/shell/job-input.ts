import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { type Cursor, type Job, JobRegistry } from "../../services/jobs.ts"
import { Settings } from "../../services/settings.ts"
import { CannotType } from "../../services/shell.ts"
import { showStatus } from "./report.ts"
import { jobId, matcherOf, unmatched, waitFor, waitSeconds, waitUpTo } from "./wait.ts"

/** Without a pattern, nothing tells when a reply is complete: it is taken to be, once the output has paused. */
const PAUSE_MS = 200
const REPLY_SECONDS = 2

const reply = Effect.fnUntraced(function* ({ output, state }: Job, from: Cursor, echo: string) {
  yield* output.find(() => true, from, echo)
  while (state().running && Option.isSome(yield* Effect.timeoutOption(output.changed, PAUSE_MS)));
})

const SPELLED = /^(?:\\(?:u00|x)([01][\da-f])|(?:\^|ctrl[-+])([cdz])|\\[nr])$/i

/** The key that the whole input spells out, as a model does that escapes once too often. */
const spelledKey = (input: string): string | undefined => {
  const [spelled, hex, letter] = SPELLED.exec(input) ?? []
  if (hex) return String.fromCharCode(Number.parseInt(hex, 16))
  return letter ? String.fromCharCode(letter.charCodeAt(0) % 32) : spelled && "\n"
}

const typingNote = (given: string, typed: string): string | undefined => {
  if (typed !== given) return `[${given} was sent as that key, not as text]`
  return typed.length > 1 && !/\p{Cc}/u.test(typed) ? "[Typed without Enter: a real line break submits it]" : undefined
}

export const jobInput = defineTool({
  name: "job_input",
  description:
    "Type into a job started with tty, and get what it prints in reply. End a line with \\n; \\u0003 is Ctrl-C, \\u0004 is Ctrl-D. " +
    "Returns when the output pauses; for a slow reply, wait_for the next prompt.",
  access: "destroy",
  parameters: {
    job_id: jobId,
    input: Param.text(""),
    wait_for: waitFor,
    timeout: waitSeconds("Seconds to wait at most"),
  },
  handler: Effect.fnUntraced(function* ({ job_id, input: given, wait_for, timeout }) {
    const job = yield* (yield* JobRegistry).get(job_id)
    const matcher = yield* matcherOf(wait_for)
    if (!job.type)
      return yield* new CannotType({
        reason: `job ${job.id} has no terminal: start the command with tty: true, or stop it with job_kill`,
      })
    if (!job.state().running)
      return yield* new CannotType({ reason: `job ${job.id} has completed: job_output shows how` })

    const input = spelledKey(given) ?? given
    const from = job.output.cursor()
    yield* job.type(input)
    // The terminal repeats what is typed, and that is no reply.
    const echo = /^[^\r\n]*(?=[\r\n])/.exec(input)?.[0].concat("\n") ?? ""
    const seconds = timeout || (matcher ? (yield* Settings).autoBackgroundAfter : REPLY_SECONDS)
    const outcome = matcher && (yield* waitUpTo(seconds, job, job.output.find(matcher, from, echo)))
    if (!matcher) yield* waitUpTo(seconds, job, reply(job, from, echo))
    const typing = outcome === "matched" && input === given ? undefined : typingNote(given, input)
    return yield* showStatus(job, from, outcome && unmatched(outcome, seconds, job), typing)
  }),
})
