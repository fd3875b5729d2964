/** The job_input tool: types into a job's terminal, and waits for the reply. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Param from "../../domain/schema/param.ts"
import { defineTool } from "../../mcp/tool.ts"
import { type Cursor, type Job, JobRegistry } from "../../services/jobs.ts"
import { Settings } from "../../services/settings.ts"
import { CannotType } from "../../services/shell.ts"
import { jobId, parseWaitFor, waitFor, waitSeconds } from "./parameters.ts"
import { renderStatus } from "./render.ts"
import { noMatchNote, waitUpTo } from "./wait.ts"

/** Without a pattern, a reply counts as complete once the output has paused for this long. */
const PAUSE_MS = 200
const REPLY_SECONDS = 2
const ANY_TEXT = /^/

const waitForReply = Effect.fnUntraced(function* (job: Job, from: Cursor, echo: string) {
  yield* job.output.find(ANY_TEXT, from, echo)
  while (job.record().running) {
    const change = yield* Effect.timeoutOption(job.output.nextChange(), PAUSE_MS)
    if (Option.isNone(change)) break
  }
  return "ended" as const
})

/** The terminal repeats the first line that is typed, and that is no reply. */
const echoOf = (input: string): string => {
  const lineEnd = input.search(/[\r\n]/)
  return lineEnd < 0 ? "" : `${input.slice(0, lineEnd)}\n`
}

const KEY_NAME = /^(?:\\(?:u00|x)([01][\da-f])|(?:\^|ctrl[-+])([cdz])|\\[nr])$/i

/** An input that only names a key, such as `^C`, becomes that key. Models often escape once too often. */
const decodeKeyName = (input: string): string => {
  const [name, hex, letter] = KEY_NAME.exec(input) ?? []
  if (hex) return String.fromCharCode(Number.parseInt(hex, 16))
  if (letter) return String.fromCharCode(letter.charCodeAt(0) % 32)
  return name ? "\n" : input
}

const typingNote = (given: string, typed: string, hasMatched: boolean): string | undefined => {
  if (typed !== given) return `[${given} was sent as that key, not as text]`
  const isTextOnly = typed.length > 1 && !/\p{Cc}/u.test(typed)
  return isTextOnly && !hasMatched ? "[Typed without Enter: a real line break submits it]" : undefined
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
  handler: Effect.fnUntraced(function* ({ job_id, input, wait_for, timeout }) {
    const job = yield* (yield* JobRegistry).get(job_id)
    const pattern = yield* parseWaitFor(wait_for)
    if (!job.type) {
      const lack = job.record().request.tty ? "lost its terminal when the server was restarted" : "has no terminal"
      const reason = `job ${job_id} ${lack}: start the command with tty: true, or stop it with job_kill`
      return yield* new CannotType({ reason })
    }
    if (!job.record().running) {
      return yield* new CannotType({ reason: `job ${job_id} has completed: job_output shows how` })
    }

    const typed = decodeKeyName(input)
    const from = job.output.cursor()
    yield* job.type(typed)
    const seconds = timeout || (pattern ? (yield* Settings).autoBackgroundAfter : REPLY_SECONDS)
    const reply = pattern ? job.output.find(pattern, from, echoOf(typed)) : waitForReply(job, from, echoOf(typed))
    const outcome = yield* waitUpTo(seconds, job, reply)
    const notes = [pattern && noMatchNote(outcome, seconds, job), typingNote(input, typed, outcome === "matched")]
    return yield* renderStatus(job, from, notes)
  }),
})
