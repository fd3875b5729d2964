/** Every way in which a call can fail, as one `CallFailed`, and that as one JSON object. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { KEY_REFUSALS } from "../../mcp/idempotency.ts"
import type { CallResult, ToolFailure } from "../../mcp/tool.ts"
import { SHUTTING_DOWN } from "../../mcp/toolbox.ts"
import { CallFailed } from "../services/failure.ts"

/** The tool ran and reported an error: the call is counted, and its result is stored against its key. */
export const TOOL_ERROR = "tool_error"

const CODES: Readonly<Record<string, string>> = {
  InvalidArguments: "invalid_arguments",
  BadArgument: "invalid_arguments",
  UnknownViewCursor: "invalid_arguments",
  Denied: "denied",
  NotFound: "not_found",
  KeyRefused: "idempotency_key_refused",
}

const STORAGE_FAULTS = ["StorageFailed", "StorageBusy", "NewerFormat", "IndexUnusable"]

const unexpected = (cause: Cause.Cause<unknown>): Effect.Effect<never, CallFailed> =>
  Effect.zipRight(
    Effect.logError("a call failed unexpectedly", cause),
    new CallFailed({
      code: "internal_error",
      error: "internal error. The call may have had an effect: check before you repeat it.",
      transient: true,
    }),
  )

const translate = (failure: ToolFailure): Effect.Effect<never, CallFailed> => {
  if (failure instanceof CallFailed) return failure
  const { _tag = "", message: error } = failure as ToolFailure & { readonly _tag?: string }
  const code = CODES[_tag]
  if (code) return new CallFailed({ code, error })
  if (_tag === "ResultTooLarge") return new CallFailed({ code: TOOL_ERROR, error })
  if (!STORAGE_FAULTS.includes(_tag)) return unexpected(Cause.fail(failure))
  // The message names the plane's files, which are for the operator to know.
  return Effect.zipRight(
    Effect.logError(error),
    new CallFailed({
      code: "storage_unavailable",
      error: "the plane cannot use its storage. Try again, and tell the operator if it lasts.",
      transient: true,
    }),
  )
}

export const asCallFailed = <A, R>(work: Effect.Effect<A, ToolFailure, R>): Effect.Effect<A, CallFailed, R> =>
  Effect.catchAllCause(work, (cause) => {
    const failure = Cause.failureOption(cause)
    if (failure._tag === "Some") return translate(failure.value)
    return Cause.isInterruptedOnly(cause) ? Effect.interrupt : unexpected(cause)
  })

export const shuttingDown: CallFailed = new CallFailed({ code: "shutting_down", error: SHUTTING_DOWN, transient: true })

export const textOf = ({ content }: CallResult): string =>
  content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

/** A sidecar's error result is only text. Those of its call path are told from those of its tools. */
export const sidecarFailure = (result: CallResult): CallFailed => {
  const error = textOf(result).replace(/^Error: /, "") || "the tool failed, and gave no reason"
  if (error === SHUTTING_DOWN) return shuttingDown
  return new CallFailed({
    code: Object.values(KEY_REFUSALS).includes(error) ? "idempotency_key_refused" : TOOL_ERROR,
    error,
  })
}

export const failureResult = ({ error, code, billing, approvalId, transient }: CallFailed): CallResult => ({
  content: [
    { type: "text", text: JSON.stringify({ error: error.toWellFormed(), code, billing, approvalId, transient }) },
  ],
  isError: true,
})

/** `ok`, or the code in a result that `failureResult` made. */
export const outcomeOf = (result: CallResult): string => (result.isError ? JSON.parse(textOf(result)).code : "ok")
