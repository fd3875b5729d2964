/** What a tool knows about the call that it serves. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Budget } from "../domain/budget/budget.ts"

export interface Progress {
  readonly message: string
  /** Units finished so far, such as bytes. Absent: the reports are counted. */
  readonly done?: number | undefined
  readonly total?: number | undefined
}

/** The tool call that the current fiber serves. */
export class Call extends Context.Tag("bezalel/Call")<
  Call,
  {
    /** What the result may hold. A tool pages or clips to fit, and says how to get the rest. */
    readonly budget: Budget
    /**
     * A UUID for this use of the call's idempotency key: a key that has expired gets a new one. What is stored with it
     * tells a repeat what happened before a crash.
     */
    readonly keyId?: string | undefined
    /** Tells a client that asked for progress. Cheap to call often: reports that come too fast are dropped. */
    readonly report: (progress: Progress) => Effect.Effect<void>
  }
>() {}

/** Lets the event loop run once, which `Effect.yieldNow` does not: other calls are read and answered meanwhile. */
export const nextTurn: Effect.Effect<void> = Effect.async((resume) => void setImmediate(resume, Effect.void))
