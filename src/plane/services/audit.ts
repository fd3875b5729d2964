/** The audit log: who did what, and how it ended. */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { StorageError } from "../../domain/errors/storage.ts"

/** It never holds an argument's value. */
export interface AuditEvent {
  readonly id: number
  readonly at: string
  readonly owner: string
  /** Absent for what the operator did. */
  readonly agentId?: string | undefined
  /** A tool's name, or the operator's action, such as `agent.revoke`. */
  readonly action: string
  /** What it was done to: a connector's slug, or an agent's or approval's id. */
  readonly subject?: string | undefined
  /** `ok`, `cancelled`, or a failure's code. */
  readonly outcome: string
  readonly ms?: number | undefined
}

interface AuditQuery {
  readonly owner?: string | undefined
  /** Only events with a lower id. */
  readonly before?: number | undefined
  readonly limit: number
}

export class Audit extends Context.Tag("bezalel/plane/Audit")<
  Audit,
  {
    readonly record: (event: Omit<AuditEvent, "id" | "at">) => Effect.Effect<void>
    /** Newest first. */
    readonly events: (query: AuditQuery) => Effect.Effect<ReadonlyArray<AuditEvent>, StorageError>
  }
>() {}
