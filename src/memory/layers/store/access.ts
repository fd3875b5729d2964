/** The access rules: who may enter a space, what they may do to a document, and the record of what they tried. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import type { Database } from "../../../platform/sqlite/database.ts"
import type { Actor, AuditEvent, Permissions, Visibility } from "../../services/memory.ts"
import { Denied, type MemoryError, NotFound, type Refusal } from "../../services/memory-errors.ts"
import * as Check from "./arguments.ts"
import { READABLE } from "./schema.ts"

/** A member in a space, as the parameters of READABLE. */
export type Member = { readonly principal: string; readonly space: string; readonly all: 0 | 1 }

export interface DocumentRow {
  readonly id: number
  readonly path: string
  readonly owner: string
  readonly visibility: Visibility
  readonly version: number
}

/** What a call tries to do, as the audit will show it. */
export type AuditEntry = Omit<AuditEvent, "at" | "principalId" | "outcome">

/** One call of a member: the store, and the call's entry in the audit. */
export interface MemberCall {
  readonly member: Member
  readonly read: <A>(body: (sql: Sql) => Either.Either<A, Refusal>) => Effect.Effect<A, MemoryError>
  /** `body` refuses before it changes anything. `now` is read once the write lock is held. */
  readonly write: <A>(body: (sql: Sql, now: number) => Either.Either<A, Refusal>) => Effect.Effect<A, MemoryError>
  /** Puts the call in the audit as done, in the transaction that did it. */
  readonly record: (sql: Sql, at: number, outcome?: Partial<AuditEntry>) => void
}

/** Runs `work` for a member of the space, and records a refusal. */
export type Authorize = <A>(
  actor: Actor,
  entry: AuditEntry,
  work: (call: MemberCall) => Effect.Effect<A, MemoryError>,
) => Effect.Effect<A, MemoryError>

/** Milliseconds since the epoch, as ISO 8601. */
export const iso = (at: number): string => new Date(at).toISOString()

/** Also gives a document that the member may not read. Only a write needs that, to refuse a path that is taken. */
export const anyDocument = (sql: Sql, member: Member, path: string): (DocumentRow & { readable: number }) | undefined =>
  sql.get(`SELECT d.*, ${READABLE} AS readable FROM documents d WHERE d.space = :space AND d.path = :path`, {
    ...member,
    path,
  })

export const readable = (sql: Sql, member: Member, path: string): Either.Either<DocumentRow, NotFound> => {
  const document = anyDocument(sql, member, path)
  return document?.readable ? Either.right(document) : Either.left(new NotFound({ kind: "document", key: path }))
}

export const owns = (member: Member, { owner }: DocumentRow): boolean => member.all === 1 || owner === member.principal

export const owned = (sql: Sql, member: Member, path: string): Either.Either<DocumentRow, NotFound | Denied> =>
  Either.filterOrLeft(
    readable(sql, member, path),
    (document) => owns(member, document),
    ({ owner }) =>
      new Denied({ reason: `only the owner of ${path}, ${owner}, may change it, its sharing or its facts` }),
  )

const insertEvent = (sql: Sql, member: Member, at: number, outcome: AuditEvent["outcome"], entry: AuditEntry): void => {
  const { action, path = null, ...detail } = entry
  sql.run(
    `INSERT INTO audit (space, at, principal, action, outcome, path, document, detail)
     VALUES (:space, :at, :principal, :action, :outcome, :path,
       (SELECT id FROM documents WHERE space = :space AND path = :path), :detail)`,
    { ...member, at, action, outcome, path, detail: JSON.stringify(detail) },
  )
}

/** A miss is recorded as a denial whether or not the thing exists, or the audit would reveal that it exists. */
const denialReason = (error: MemoryError): string | undefined => {
  if (error._tag === "Denied") return error.reason
  return error._tag === "NotFound" && error.kind !== "version" ? "not found, or not readable" : undefined
}

const isMember = ({ space, spaces }: Actor): boolean => !spaces || spaces.includes(space) || spaces.includes("*")

const startCall = (store: Database, member: Member, entry: AuditEntry): MemberCall => ({
  member,
  read: (body) => Effect.flatten(store.read(body)),
  write: (body) =>
    Clock.clockWith((clock) => Effect.flatten(store.write((sql) => body(sql, clock.unsafeCurrentTimeMillis())))),
  record: (sql, at, outcome) => insertEvent(sql, member, at, "ok", { ...entry, ...outcome }),
})

const recordDenial = ({ write, member }: MemberCall, entry: AuditEntry, error: MemoryError): Effect.Effect<void> => {
  const reason = denialReason(error)
  if (reason === undefined) return Effect.void
  return write((sql, now) => Either.right(insertEvent(sql, member, now, "denied", { ...entry, reason }))).pipe(
    Effect.catchAll((fault) => Effect.logWarning(`a denial is missing from the audit: ${fault.message}`)),
  )
}

export const authorizer = (store: Database, permissions: Permissions): Authorize =>
  Effect.fnUntraced(function* (actor, entry, work) {
    const principal = yield* Check.name("principal", actor.principal)
    const space = yield* Check.space(actor.space)
    const member: Member = {
      principal,
      space: actor.tenant === undefined ? space : `${encodeURIComponent(actor.tenant)}/${space}`,
      all: permissions === "allow-all" ? 1 : 0,
    }
    const call = startCall(store, member, entry)
    const outcome =
      member.all || isMember(actor)
        ? work(call)
        : Effect.fail(new Denied({ reason: `${principal} is not a member of the space ${space}` }))
    return yield* Effect.tapError(outcome, (error) => recordDenial(call, entry, error))
  })
