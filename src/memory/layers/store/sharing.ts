/** Access lists, and the audit as one principal may see it. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import { type AccessList, type Actor, type AuditEvent, LIMITS, type SharingMethods } from "../../services/memory.ts"
import type { MemoryError } from "../../services/memory-errors.ts"
import { type AuditEntry, type Authorize, type DocumentRow, iso, owned, readable } from "./access.ts"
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

const inRange = (byPath: boolean): string =>
  `a.space = :space ${byPath ? "AND a.path = :path" : ""} AND a.at BETWEEN :since AND :until`

const chunkEnd = (byPath: boolean): string =>
  `SELECT a.at FROM audit a WHERE ${inRange(byPath)} ORDER BY a.at DESC LIMIT 1 OFFSET ${SCAN_ROWS}`

/** One's own events, all those on one's documents, and the changes to those that one can read today. */
const events = (byPath: boolean): string => `
  SELECT a.at, a.principal, a.action, a.outcome, a.path, a.detail
  FROM audit a LEFT JOIN documents d ON d.id = a.document
  WHERE ${inRange(byPath)} AND (:by IS NULL OR a.principal = :by)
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

export const sharingMethods = (authorize: Authorize): SharingMethods => {
  const share = (
    actor: Actor,
    entry: AuditEntry & { readonly path: string },
    change: (sql: Sql, document: DocumentRow) => Check.Checked<unknown>,
  ): Effect.Effect<AccessList, MemoryError> =>
    authorize(actor, entry, ({ write, member, record }) =>
      write((sql, now) =>
        Either.gen(function* () {
          const document = yield* owned(sql, member, entry.path)
          yield* change(sql, document)
          sql.run("INSERT INTO changes (kind, document) VALUES ('access', ?)", [document.id])
          record(sql, now)
          return accessList(sql, { ...document, visibility: entry.visibility ?? document.visibility })
        }),
      ),
    )

  return {
    grant: Effect.fn("Memory.grant")(function* (actor, request) {
      const path = yield* Check.path(request.path)
      const granteeId = yield* Check.name("granteeId", request.granteeId)
      return yield* share(actor, { action: "grant", path, granteeId }, (sql, document) =>
        accessList(sql, document).grants.filter((other) => other !== granteeId).length >= LIMITS.grants
          ? Check.bad("granteeId", `is over the limit of ${LIMITS.grants} grants. Revoke one, or share with the space`)
          : Either.right(sql.run("INSERT OR IGNORE INTO grants VALUES (?, ?)", [document.id, granteeId])),
      )
    }),

    revoke: Effect.fn("Memory.revoke")(function* (actor, request) {
      const path = yield* Check.path(request.path)
      const granteeId = yield* Check.name("granteeId", request.granteeId)
      return yield* share(actor, { action: "revoke", path, granteeId }, (sql, { id }) =>
        Either.right(sql.run("DELETE FROM grants WHERE document = ? AND grantee = ?", [id, granteeId])),
      )
    }),

    setVisibility: Effect.fn("Memory.setVisibility")(function* (actor, { visibility, ...request }) {
      const path = yield* Check.path(request.path)
      if (visibility !== "private" && visibility !== "space")
        return yield* Check.bad("visibility", "must be private or space")
      return yield* share(actor, { action: "set_visibility", path, visibility }, (sql, { id }) =>
        Either.right(sql.run("UPDATE documents SET visibility = ? WHERE id = ?", [visibility, id])),
      )
    }),

    acl: Effect.fn("Memory.acl")(function* (actor, request) {
      const path = yield* Check.path(request.path)
      return yield* authorize(actor, { action: "acl", path }, ({ read, member }) =>
        read((sql) => Either.map(readable(sql, member, path), (document) => accessList(sql, document))),
      )
    }),

    audit: Effect.fn("Memory.audit")(function* (actor, request) {
      const path = (yield* Check.optional(request.path, Check.path)) ?? null
      const by = (yield* Check.optional(request.principalId, (id) => Check.name("principalId", id))) ?? null
      const since = (yield* Check.optional(request.since, (time) => Check.time("since", time))) ?? 0
      // The cursor is a time, and how many events of that time were shown. A row id would reveal hidden events.
      const [until = Number.MAX_SAFE_INTEGER, skip = 0] = yield* Check.numberCursor(request.cursor, 2)
      const rows = yield* authorize(actor, { action: "audit" }, (call) =>
        scan(call, { until, skip }, (sql, from) => {
          const range = { ...call.member, ...from, path, by, since }
          const oldest = sql.get<{ at: number }>(chunkEnd(path !== null), range)?.at
          return {
            rows: sql.all<EventRow>(events(path !== null), { ...range, since: oldest ?? since }),
            next: oldest === undefined ? undefined : { until: oldest - 1, skip: 0 },
          }
        }),
      )
      return pageOf(
        rows.map(eventOf),
        request.budget,
        (shown) => ({ events: shown.toReversed() }),
        (last, shown) => {
          const at = Date.parse(last.at)
          const onThisPage = shown.filter((event) => event.at === last.at).length
          const onEarlierPages = at === until ? skip : 0
          return `${at}.${onThisPage + onEarlierPages}`
        },
      )
    }),
  }
}
