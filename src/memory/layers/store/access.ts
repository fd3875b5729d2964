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
export type DocumentEntry = AuditEntry & { readonly path: string }

/** A member's transaction that holds the write lock. */
export interface Change {
  readonly sql: Sql
  readonly member: Member
  /** Read once the lock is held. */
  readonly now: number
  /** Puts the call in the audit as done. */
  readonly record: (outcome?: Partial<AuditEntry>) => void
}

export type Outcome<A> = Either.Either<A, Refusal>
type Answer<A> = Effect.Effect<A, MemoryError>

/** Milliseconds since the epoch, as ISO 8601. */
export const iso = (at: number): string => new Date(at).toISOString()

/** Also gives a document that the member may not read. Only a write needs that, to refuse a path that is taken. */
export const anyDocument = (sql: Sql, member: Member, path: string): (DocumentRow & { readable: number }) | undefined =>
  sql.get(`SELECT d.*, ${READABLE} AS readable FROM documents d WHERE d.space = :space AND d.path = :path`, {
    ...member,
    path,
  })

const readable = (sql: Sql, member: Member, path: string): Outcome<DocumentRow> => {
  const document = anyDocument(sql, member, path)
  return document?.readable ? Either.right(document) : Either.left(new NotFound({ kind: "document", key: path }))
}

export const owns = (member: Member, { owner }: DocumentRow): boolean => member.all === 1 || owner === member.principal

export const owned = ({ sql, member }: Change, path: string): Outcome<DocumentRow> =>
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

/** The way into the store: each method checks that the actor is a member of the space, and records a refusal. */
export class Gate {
  readonly store: Database
  readonly #allowAll: boolean

  constructor(store: Database, permissions: Permissions) {
    this.store = store
    this.#allowAll = permissions === "allow-all"
  }

  enter<A>(actor: Actor, entry: AuditEntry, work: (member: Member) => Answer<A>): Answer<A> {
    return Effect.gen(this, function* () {
      const principal = yield* Check.name("principal", actor.principal)
      const space = yield* Check.space(actor.space)
      const stored = actor.tenant === undefined ? space : `${encodeURIComponent(actor.tenant)}/${space}`
      const member: Member = { principal, space: stored, all: this.#allowAll ? 1 : 0 }
      const outcome =
        member.all || isMember(actor)
          ? work(member)
          : Effect.fail(new Denied({ reason: `${principal} is not a member of the space ${space}` }))
      return yield* Effect.tapError(outcome, (error) => this.#recordDenial(member, entry, error))
    })
  }

  /** `body` gets the document at the entry's path, if the actor may read it. */
  read<A>(actor: Actor, entry: DocumentEntry, body: (sql: Sql, document: DocumentRow) => Outcome<A>): Answer<A> {
    return this.enter(actor, entry, (member) =>
      this.store
        .read((sql) => Either.flatMap(readable(sql, member, entry.path), (document) => body(sql, document)))
        .pipe(Effect.flatten),
    )
  }

  /** `body` refuses before it changes anything. */
  write<A>(actor: Actor, entry: AuditEntry, body: (change: Change) => Outcome<A>): Answer<A> {
    return this.enter(actor, entry, (member) =>
      this.#locked((sql, now) => {
        const record: Change["record"] = (outcome) => insertEvent(sql, member, now, "ok", { ...entry, ...outcome })
        return body({ sql, member, now, record })
      }).pipe(Effect.flatten),
    )
  }

  #locked<A>(body: (sql: Sql, now: number) => A): Answer<A> {
    return Clock.clockWith((clock) => this.store.write((sql) => body(sql, clock.unsafeCurrentTimeMillis())))
  }

  #recordDenial(member: Member, entry: AuditEntry, error: MemoryError): Effect.Effect<void> {
    const reason = denialReason(error)
    if (reason === undefined) return Effect.void
    return this.#locked((sql, now) => insertEvent(sql, member, now, "denied", { ...entry, reason })).pipe(
      Effect.catchAll((fault) => Effect.logWarning(`a denial is missing from the audit: ${fault.message}`)),
    )
  }
}
