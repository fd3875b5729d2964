import * as Data from "effect/Data"

/** Why a call was refused or failed. A caller gets it as one JSON object: `error`, `code`, and the other fields. */
export class CallFailed extends Data.TaggedError("CallFailed")<{
  readonly code: string
  /** Names the cause and the next step. It holds no credential, and nothing of another owner. */
  readonly error: string
  /** The work may have run. */
  readonly transient?: true
  readonly billing?: { readonly kind: string; readonly reason: string }
  readonly approvalId?: string
}> {
  override get message(): string {
    return this.error
  }
}

/** What the operator asked for cannot be done. */
export class OperatorError extends Data.TaggedError("OperatorError")<{
  readonly kind: "invalid" | "not_found" | "conflict"
  readonly problem: string
}> {
  override get message(): string {
    return this.problem
  }
}
