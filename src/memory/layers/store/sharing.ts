/** Access lists, and the audit as one principal may see it. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { type AccessList, type Actor, type AuditEvent, LIMITS, type SharingMethods } from "../../services/memory.ts"
import type { MemoryError } from "../../services/memory-errors.ts"
import { type DocumentEntry, type DocumentRow, type Gate, iso, owned } from "./access.ts"
import * as Check from "./arguments.ts"
import { PAGE_ROWS, pageOf, SCAN_ROWS, scan } from "./paging.ts"
import { READABLE } from "./schema.ts"

const accessList = (sql: Sql, { id, path, owner, visibility }: DocumentRow): AccessList => ({
  path,
  owner,
  visibility,
  grants: sql
    .all<{ grantee: string }>("SELECT grantee FROM grants WHERE document = ? ORDER BY grantee", [id])
    .map(({ grantee }) => grantee),
})

interface EventRow extends Pick<AuditEvent, "action" | "outcome"> {
  readonly at: number
  readonly principal: string
  readonly path: string | null
  readonly detail: string
}

const IN_RANGE = "a.space = :space AND a.at BETWEEN :since AND :until"

const chunkEnd = (range: string): string =>
  `SELECT at FROM audit a WHERE ${range} ORDER BY at DESC LIMIT 1 OFFSET ${SCAN_ROWS}`

/** One's own events, all those on one's documents, and the changes to those that one can read today. */
const events = (range: string): string => `
  SELECT a.at, a.principal, a.action, a.outcome, a.path, a.detail
  FROM audit a LEFT JOIN documents d ON d.id = a.document
  WHERE ${range} AND (:by IS NULL OR a.principal = :by)
    AND (:all OR a.principal = :principal OR d.owner = :principal
      OR (a.outcome = 'ok' AND a.action <> 'read' AND ${READABLE}))
  ORDER BY a.at DESC, a.id DESC LIMIT ${PAGE_ROWS} OFFSET :skip`

const eventOf = ({ at, principal, action, outcome, path, detail }: EventRow): AuditEvent => ({
  at: iso(at),
  principalId: principal,
  action,
  outcome,
  ...(path !== null && { path }),
  ...JSON.parse(detail),
})

const share = (
  gate: Gate,
  actor: Actor,
  entry: DocumentEntry,
  apply: (sql: Sql, document: DocumentRow) => Check.Checked<unknown>,
): Effect.Effect<AccessList, MemoryError> =>
  gate.write(actor, entry, (change) =>
    Either.gen(function* () {
      const document = yield* owned(change, entry.path)
      yield* apply(change.sql, document)
      change.sql.run("INSERT INTO changes (kind, document) VALUES ('access', ?)", [document.id])
      change.record()
      return accessList(change.sql, { ...document, visibility: entry.visibility ?? document.visibility })
    }),
  )

export const sharingMethods = (gate: Gate): SharingMethods => ({
  grant: Effect.fn("Memory.grant")(function* (actor, request) {
    const path = yield* Check.path(request.path)
    const granteeId = yield* Check.name("granteeId", request.granteeId)
    return yield* share(gate, actor, { action: "grant", path, granteeId }, (sql, document) =>
      accessList(sql, document).grants.filter((other) => other !== granteeId).length >= LIMITS.grants
        ? Check.bad("granteeId", `is over the limit of ${LIMITS.grants} grants. Revoke one, or share with the space`)
        : Either.right(sql.run("INSERT OR IGNORE INTO grants VALUES (?, ?)", [document.id, granteeId])),
    )
  }),

  revoke: Effect.fn("Memory.revoke")(function* (actor, request) {
    const path = yield* Check.path(request.path)
    const granteeId = yield* Check.name("granteeId", request.granteeId)
    return yield* share(gate, actor, { action: "revoke", path, granteeId }, (sql, { id }) =>
      Either.right(sql.run("DELETE FROM grants WHERE document = ? AND grantee = ?", [id, granteeId])),
    )
  }),

  setVisibility: Effect.fn("Memory.setVisibility")(function* (actor, { visibility, ...request }) {
    const path = yield* Check.path(request.path)
    if (visibility !== "private" && visibility !== "space")
      return yield* Check.bad("visibility", "must be private or space")
    return yield* share(gate, actor, { action: "set_visibility", path, visibility }, (sql, { id }) =>
      Either.right(sql.run("UPDATE documents SET visibility = ? WHERE id = ?", [visibility, id])),
    )
  }),

  acl: Effect.fn("Memory.acl")(function* (actor, request) {
    const path = yield* Check.path(request.path)
    return yield* gate.read(actor, { action: "acl", path }, (sql, document) => Either.right(accessList(sql, document)))
  }),

  audit: Effect.fn("Memory.audit")(function* (actor, request) {
    const path = (yield* Check.optional(request.path, Check.path)) ?? null
    const by = (yield* Check.optional(request.principalId, (id) => Check.name("principalId", id))) ?? null
    const since = (yield* Check.optional(request.since, (time) => Check.time("since", time))) ?? 0
    // The cursor is a time, and how many events of that time were shown. A row id would reveal hidden events.
    const [until = Number.MAX_SAFE_INTEGER, skip = 0] = yield* Check.numberCursor(request.cursor, 2)
    const where = path === null ? IN_RANGE : `${IN_RANGE} AND a.path = :path`
    const rows = yield* gate.enter(actor, { action: "audit" }, (member) =>
      scan(gate.store, { until, skip }, (sql, from) => {
        const range = { ...member, ...from, path, by, since }
        const oldest = sql.get<{ at: number }>(chunkEnd(where), range)?.at
        return {
          rows: sql.all<EventRow>(events(where), { ...range, since: oldest ?? since }),
          next: oldest === undefined ? undefined : { until: oldest - 1, skip: 0 },
        }
      }),
    )
    return pageOf(rows, request.budget, (shown, last) => {
      const onThisPage = shown.filter(({ at }) => at === last?.at).length
      const onEarlierPages = last?.at === until ? skip : 0
      return { events: shown.map(eventOf).reverse(), nextCursor: last && `${last.at}.${onThisPage + onEarlierPages}` }
    })
  }),
})
