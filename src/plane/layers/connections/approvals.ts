/** Approvals: an agent asks, the operator decides, and one call spends. Each step is one transaction. */
import { hash, randomUUID } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { StorageError } from "../../../domain/errors/storage.ts"
import { excerpt } from "../../../domain/text/clip.ts"
import { sortedJson } from "../../../domain/text/sorted-json.ts"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import type { Database } from "../../../platform/sqlite/database.ts"
import type { Agent } from "../../services/agents.ts"
import type { Approval, Approvals } from "../../services/approvals.ts"
import type { Audit } from "../../services/audit.ts"
import type { Action } from "../../services/connections.ts"
import { CallFailed, Refused } from "../../services/failure.ts"

const DAY_MS = 24 * 3600_000
const LIMITS = { pendingPerAgent: 50, pendingPerOwner: 500, argumentBytes: 64 * 1024, listedPast: 200, keptDays: 7 }

interface Row {
  readonly id: string
  readonly owner: string
  readonly agent_id: string
  readonly slug: string
  readonly fingerprint: string
  readonly state: Exclude<Approval["state"], "expired">
  readonly created_at: number
  readonly expires_at: number
  readonly arguments: string
}

const stateOf = ({ state, expires_at }: Row, now: number): Approval["state"] =>
  (state === "pending" || state === "approved") && now >= expires_at ? "expired" : state

const toApproval = (row: Row, now: number): Approval => ({
  id: row.id,
  owner: row.owner,
  agentId: row.agent_id,
  slug: row.slug,
  arguments: JSON.parse(row.arguments),
  state: stateOf(row, now),
  createdAt: new Date(row.created_at).toISOString(),
  expiresAt: new Date(row.expires_at).toISOString(),
})

/** The order of keys does not count. A null does: the server may treat it differently from an absent key. */
const fingerprintOf = (action: Action): string => hash("sha256", sortedJson([action.slug, action.arguments], "keep"))

const ASK_AGAIN = "Nothing was run: call without approvalId to ask for a new one."
const REFUSALS = {
  unknown: ["approval_invalid", `This approvalId is not for this agent, tool and arguments. ${ASK_AGAIN}`],
  used: ["approval_used", "This approval was already used. Check that call's effect before you ask for a new one."],
  expired: ["approval_expired", `This approval is over 24 hours old. ${ASK_AGAIN}`],
  denied: ["approval_denied", "The operator denied this call. Nothing was run: do not repeat it."],
  tooMany: ["too_many_approvals", "Too many approvals are waiting. Ask the operator to decide them, then try again."],
  large: ["invalid_arguments", `Arguments that need approval may take ${LIMITS.argumentBytes} bytes. Send less.`],
} as const

const refusal = (reason: keyof typeof REFUSALS): CallFailed =>
  new CallFailed({ code: REFUSALS[reason][0], error: REFUSALS[reason][1] })

const required = (approvalId: string, isGranted: boolean): CallFailed => {
  const start = isGranted
    ? "The operator has approved this call. Now"
    : "This call needs the operator's approval. Once it is given,"
  const error = `${start} repeat it with the same arguments and this approvalId. Nothing was run.`
  return new CallFailed({ code: "approval_required", approvalId, error })
}

const find = (sql: Sql, id: string): Row | undefined => sql.get<Row>("SELECT * FROM approvals WHERE id = ?", [id])

const setState = (sql: Sql, id: string, state: Row["state"]): void =>
  void sql.run("UPDATE approvals SET state = ? WHERE id = ?", [state, id])

const ask = (sql: Sql, now: number, agent: Agent, action: Action): CallFailed => {
  const json = JSON.stringify(action.arguments)
  if (Buffer.byteLength(json) > LIMITS.argumentBytes) return refusal("large")
  const fingerprint = fingerprintOf(action)
  const open = sql.get<Row>(
    `SELECT * FROM approvals
     WHERE agent_id = ? AND fingerprint = ? AND state IN ('pending', 'approved') AND expires_at > ?`,
    [agent.id, fingerprint, now],
  )
  if (open) return required(open.id, open.state === "approved")

  const waiting = sql.all<Pick<Row, "agent_id">>(
    "SELECT agent_id FROM approvals WHERE state = 'pending' AND owner = ? AND expires_at > ?",
    [agent.owner, now],
  )
  const own = waiting.filter((row) => row.agent_id === agent.id)
  if (own.length >= LIMITS.pendingPerAgent || waiting.length >= LIMITS.pendingPerOwner) return refusal("tooMany")

  sql.run("DELETE FROM approvals WHERE expires_at < ?", [now - LIMITS.keptDays * DAY_MS])
  const id = `apr_${randomUUID().replaceAll("-", "")}`
  const values = [id, agent.owner, agent.id, action.slug, fingerprint, now, now + DAY_MS, json]
  sql.run("INSERT INTO approvals VALUES (?, ?, ?, ?, ?, 'pending', ?, ?, ?)", values)
  return required(id, false)
}

/** The id of the granted approval that covers the action, or why there is none. */
const findGrant = (sql: Sql, now: number, agent: Agent, action: Action): Either.Either<string, CallFailed> => {
  if (action.approvalId === undefined) return Either.left(ask(sql, now, agent, action))
  const row = find(sql, action.approvalId)
  if (row?.agent_id !== agent.id || row.fingerprint !== fingerprintOf(action)) return Either.left(refusal("unknown"))
  const state = stateOf(row, now)
  if (state === "approved") return Either.right(row.id)
  return Either.left(state === "pending" ? required(row.id, false) : refusal(state))
}

const storageFailed = (cause: StorageError): Effect.Effect<never, CallFailed> => {
  const error = "The plane cannot reach its approvals. Nothing was run."
  return Effect.zipRight(Effect.logError(cause.message), new CallFailed({ code: "storage_unavailable", error, cause }))
}

interface ApprovalStore {
  readonly operator: Approvals["Type"]
  /** Succeeds if the action is approved, and spends nothing. Without an `approvalId` it files the request. */
  readonly check: (agent: Agent, action: Action) => Effect.Effect<string, CallFailed>
  readonly spend: (agent: Agent, action: Action) => Effect.Effect<string, CallFailed>
  readonly refund: (id: string) => Effect.Effect<void>
}

export const makeApprovalStore = (database: Database, audit: Audit["Type"]): ApprovalStore => {
  const withNow = <A>(run: Database["write"], body: (sql: Sql, now: number) => A): Effect.Effect<A, StorageError> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => run((sql) => body(sql, now)))

  const admit = (spending: boolean, agent: Agent, action: Action): Effect.Effect<string, CallFailed> =>
    withNow(database.write, (sql, now) => {
      const grant = findGrant(sql, now, agent, action)
      if (spending && Either.isRight(grant)) setState(sql, grant.right, "used")
      return grant
    }).pipe(Effect.catchAll(storageFailed), Effect.flatten)

  /** A checkpoint waits for the disk, so that not even a power cut makes a spent or withdrawn approval good again. */
  const flush = Effect.ignore(database.direct((sql) => sql.exec("PRAGMA wal_checkpoint(PASSIVE)")))

  const list = withNow(database.read, (sql, now) => {
    const pending = "state = 'pending' AND expires_at > ?"
    return [
      ...sql.all<Row>(`SELECT * FROM approvals WHERE ${pending} ORDER BY rowid DESC`, [now]),
      ...sql.all<Row>(`SELECT * FROM approvals WHERE NOT (${pending}) ORDER BY rowid DESC LIMIT ${LIMITS.listedPast}`, [
        now,
      ]),
    ].map((row) => toApproval(row, now))
  })

  const decide: Approvals["Type"]["decide"] = (id, decision) =>
    Effect.flatten(
      withNow(database.write, (sql, now): Effect.Effect<Approval, Refused> => {
        const row = find(sql, id)
        if (!row) return new Refused({ code: "not_found", problem: `there is no approval ${excerpt(id, 80)}` })
        const state = stateOf(row, now)
        const wanted = decision === "approve" ? "approved" : "denied"
        // A grant can be withdrawn until it is used. A denial is final.
        if (state !== "pending" && state !== "approved" && state !== wanted)
          return new Refused({ code: "conflict", problem: `this approval is ${state}: the agent must ask again` })
        setState(sql, id, wanted)
        return Effect.succeed(toApproval({ ...row, state: wanted }, now))
      }),
    ).pipe(
      Effect.zipLeft(flush),
      Effect.tap(({ owner }) => audit.record({ owner, action: `approval.${decision}`, subject: id, outcome: "ok" })),
    )

  return {
    operator: { list, decide },
    check: (agent, action) => admit(false, agent, action),
    spend: (agent, action) => Effect.zipLeft(admit(true, agent, action), flush),
    refund: (id) => Effect.ignoreLogged(database.write((sql) => setState(sql, id, "approved"))),
  }
}
