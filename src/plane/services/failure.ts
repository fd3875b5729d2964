/** The errors that the plane shows to agents and to the operator. */
import * as Data from "effect/Data"

export type FailureCode =
  | "unauthorized"
  | "missing_scope"
  | "unknown_tool"
  | "invalid_arguments"
  | "idempotency_key_refused"
  | "denied"
  | "not_found"
  | "not_allowed"
  | "no_workspace"
  /** The tool ran and reported an error: the call is counted, and its result is stored against its key. */
  | "tool_error"
  | `approval_${"required" | "invalid" | "used" | "expired" | "denied"}`
  | "too_many_approvals"
  | `upstream_${"unavailable" | "unauthorized" | "error" | "timeout" | "lost" | "invalid"}`
  | BillingCode
  | "storage_unavailable"
  | "shutting_down"
  | "internal_error"

export type BillingCode = "plan_limit" | "payment_required" | "provider_unavailable"

/** Why a call was refused or failed. A caller gets it as one JSON object: `error`, `code`, and the other fields. */
export class CallFailed extends Data.TaggedError("CallFailed")<{
  readonly code: FailureCode
  /** Names the cause and the next step. It holds no credential, and nothing of another owner. */
  readonly error: string
  /** The work may have run. */
  readonly transient?: true
  readonly billing?: { readonly kind: BillingCode; readonly reason: string }
  readonly approvalId?: string
  /** Never shown to the caller. */
  readonly cause?: unknown
}> {
  override get message(): string {
    return this.error
  }
}

/** What the operator asked for cannot be done. */
export class OperatorError extends Data.TaggedError("OperatorError")<{
  readonly kind: "invalid" | "not_found" | "conflict"
  readonly problem: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return this.problem
  }
}

export const invalidRequest = (problem: string, cause?: Error): OperatorError =>
  new OperatorError({ kind: "invalid", problem, cause })
