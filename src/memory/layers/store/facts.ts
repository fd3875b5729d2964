/** Recall and the views, which the index answers, and pins and forgets, which the store keeps. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Budget } from "../../../domain/budget/budget.ts"
import type { Sql } from "../../../platform/sqlite/connection.ts"
import type { Fact, FactIndex, PageRequest } from "../../services/fact-index.ts"
import { type Actor, type FactMethods, LIMITS, type View } from "../../services/memory.ts"
import { Denied, type MemoryError, NotFound } from "../../services/memory-errors.ts"
import { type AuditEntry, type Authorize, type MemberCall, owned } from "./access.ts"
import * as Check from "./arguments.ts"
import { pageOf } from "./paging.ts"

const DEFAULT_FACTS = 10
/** A view comes in pages even when the caller sets no limit. */
const DEFAULT_VIEW_BUDGET = new Budget(1_000_000)

type State = "pinned" | "archived"

interface MarkChange {
  /** The mark that the action sets or clears. */
  readonly state: State
  /** Only for an action that sets the mark: the refusal when the fact has the other one. */
  readonly conflict?: string
}

const MARKS: Record<"pin" | "unpin" | "forget" | "restore_fact", MarkChange> = {
  pin: { state: "pinned", conflict: "a forgotten fact cannot be pinned. Call bezial_restore_fact first" },
  forget: { state: "archived", conflict: "a pinned fact cannot be forgotten. Call bezial_unpin first" },
  unpin: { state: "pinned" },
  restore_fact: { state: "archived" },
}

const changeMark = (
  sql: Sql,
  key: readonly [document: number, fact: string],
  { state, conflict }: MarkChange,
  reason: string | undefined,
  now: number,
): Either.Either<void, Denied> => {
  const held = sql.get<{ state: State }>("SELECT state FROM marks WHERE document = ? AND fact = ?", key)
  if (conflict && held && held.state !== state) return Either.left(new Denied({ reason: conflict }))
  if (conflict) sql.run("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", [...key, state, reason ?? null, now])
  else sql.run("DELETE FROM marks WHERE document = ? AND fact = ? AND state = ?", [...key, state])
  sql.run("INSERT INTO changes (kind, document, fact) VALUES ('mark', ?, ?)", key)
  return Either.void
}

const checkView = ({ asOf, scope }: View): Check.Checked<{ asOf: number | undefined; scope: string | undefined }> =>
  Either.all({
    asOf: Check.optional(asOf, (time) => Check.time("asOf", time)),
    scope: Check.optional(scope, (prefix) => Check.prefix("scope", prefix)),
  })

export const factMethods = (authorize: Authorize, index: FactIndex["Type"]): FactMethods => {
  const view = <Page>(
    actor: Actor,
    action: string,
    request: View,
    ask: (request: PageRequest) => Effect.Effect<Page, MemoryError>,
  ): Effect.Effect<Page, MemoryError> =>
    Effect.flatMap(checkView(request), (bounds) =>
      authorize(actor, { action }, ({ member }) =>
        ask({ ...member, ...bounds, cursor: request.cursor, budget: request.budget ?? DEFAULT_VIEW_BUDGET }),
      ),
    )

  const mark = Effect.fn("Memory.mark")(function* (
    actor: Actor,
    action: keyof typeof MARKS,
    id: string,
    reason?: string,
  ): Effect.fn.Return<Fact, MemoryError> {
    const factId = yield* Check.name("factId", id)
    const entry: AuditEntry = { action, factId, reason }
    const find = ({ member }: MemberCall): Effect.Effect<Fact, MemoryError> =>
      Effect.flatMap(index.find(member, factId), (fact) =>
        fact ? Effect.succeed(fact) : new NotFound({ kind: "fact", key: factId }),
      )
    // Two steps, so that the audit names the document only once the caller is known to read it.
    const { path } = yield* authorize(actor, entry, find)
    return yield* authorize(actor, { ...entry, path }, (call) => {
      const change = call.write((sql, now) =>
        owned(sql, call.member, path).pipe(
          Either.flatMap(({ id }) => changeMark(sql, [id, factId], MARKS[action], reason, now)),
          Either.map(() => call.record(sql, now)),
        ),
      )
      return Effect.andThen(change, () => find(call))
    })
  })

  return {
    recall: Effect.fn("Memory.recall")(function* (actor, request) {
      const { includeArchived, cursor, budget } = request
      const asked = yield* Check.notEmpty("query", request.query, LIMITS.queryLength)
      const query = asked.toWellFormed().replaceAll("\0", " ")
      const limit = yield* Check.count("limit", request.limit ?? DEFAULT_FACTS, LIMITS.recalledFacts)
      const bounds = yield* checkView(request)
      const [offset = 0] = yield* Check.numberCursor(cursor, 1)
      const synthesize = request.synthesize && offset === 0
      const { facts, ...rest } = yield* authorize(actor, { action: "recall" }, ({ member }) =>
        index.recall({ ...member, ...bounds, query, limit, includeArchived, synthesize }),
      )
      return pageOf(
        facts.slice(offset),
        budget,
        (shown) => ({ facts: shown, ...rest }),
        (_, shown) => String(offset + shown.length),
      )
    }),
    fileMap: Effect.fn("Memory.fileMap")((actor, request) => view(actor, "file_map", request, index.fileMap)),
    factGraph: Effect.fn("Memory.factGraph")((actor, request) => view(actor, "fact_graph", request, index.graph)),
    pin: (actor, { factId }) => mark(actor, "pin", factId),
    unpin: (actor, { factId }) => mark(actor, "unpin", factId),
    restoreFact: (actor, { factId }) => mark(actor, "restore_fact", factId),
    forget: (actor, { factId, reason }) =>
      Check.notEmpty("reason", reason, LIMITS.reasonLength).pipe(
        Either.flatMap((text) => Check.content("reason", text)),
        Effect.flatMap((text) => mark(actor, "forget", factId, text)),
      ),
  }
}
