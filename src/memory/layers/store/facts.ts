/** Recall and the views, which the index answers, and pins and forgets, which the store keeps. */
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Fact, FactIndex, IndexUnusable, PageRequest, UnknownViewCursor } from "../../services/fact-index.ts"
import { type Actor, type FactMethods, LIMITS, type View } from "../../services/memory.ts"
import { Denied, type MemoryError, NotFound } from "../../services/memory-errors.ts"
import { type Admit, type Attempt, owned } from "./access.ts"
import * as Check from "./arguments.ts"
import { badCursor, numbers, pageOf } from "./paging.ts"

const DEFAULT_FACTS = 10
const UNBOUNDED_ROOM = 1_000_000

type State = "pinned" | "archived"

/** For each action, the mark that it sets or clears, and why the other mark stands in its way. */
const MARKS: Record<"pin" | "unpin" | "forget" | "restore_fact", { state: State; blocked?: string }> = {
  pin: { state: "pinned", blocked: "a forgotten fact cannot be pinned. Call bezial_restore_fact first" },
  forget: { state: "archived", blocked: "a pinned fact cannot be forgotten. Call bezial_unpin first" },
  unpin: { state: "pinned" },
  restore_fact: { state: "archived" },
}

const viewOf = ({ asOf, scope }: View): Check.Checked<{ asOf: number | undefined; scope: string | undefined }> =>
  Either.all({
    asOf: Check.optional(asOf, (time) => Check.time("asOf", time)),
    scope: Check.optional(scope, (prefix) => Check.prefix("scope", prefix)),
  })

export const factMethods = (admit: Admit, index: FactIndex["Type"]): FactMethods => {
  const view = <Page>(
    actor: Actor,
    action: string,
    request: View,
    ask: (request: PageRequest) => Effect.Effect<Page, IndexUnusable | UnknownViewCursor>,
  ): Effect.Effect<Page, MemoryError> =>
    Effect.flatMap(viewOf(request), (bounds) =>
      admit(actor, { action }, ({ member }) =>
        ask({ ...member, ...bounds, cursor: request.cursor, room: request.room ?? UNBOUNDED_ROOM }).pipe(
          Effect.catchTag("UnknownViewCursor", () => badCursor),
        ),
      ),
    )

  const mark = Effect.fn("Memory.mark")(function* (
    actor: Actor,
    action: keyof typeof MARKS,
    id: string,
    reason?: string,
  ): Effect.fn.Return<Fact, MemoryError> {
    const factId = yield* Check.name("factId", id)
    const { state, blocked } = MARKS[action]
    const missing = new NotFound({ kind: "fact", key: factId })
    const attempt: Attempt = { action, factId, reason }
    const find: Parameters<typeof admit<Fact>>[2] = ({ member }) =>
      Effect.flatMap(index.find(member, factId), (fact) => (fact ? Effect.succeed(fact) : missing))
    // Two steps, so that the audit names the document only once the caller is known to read it.
    const { path } = yield* admit(actor, attempt, find)
    return yield* admit(actor, { ...attempt, path }, (visit) =>
      visit
        .write((sql, now) =>
          Either.gen(function* () {
            const key = [(yield* owned(sql, visit.member, path)).id, factId]
            const held = sql.get<{ state: State }>("SELECT state FROM marks WHERE document = ? AND fact = ?", key)
            if (!blocked) sql.run("DELETE FROM marks WHERE document = ? AND fact = ? AND state = ?", [...key, state])
            else if (held && held.state !== state) return yield* Either.left(new Denied({ reason: blocked }))
            else sql.run("INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", [...key, state, reason ?? null, now])
            sql.run("INSERT INTO changes (kind, document, fact) VALUES ('mark', ?, ?)", key)
            return visit.record(sql, now)
          }),
        )
        .pipe(Effect.andThen(() => find(visit))),
    )
  })

  return {
    recall: Effect.fn("Memory.recall")(function* (actor, request) {
      const { includeArchived, cursor, room } = request
      const query = (yield* Check.filled("query", request.query, LIMITS.queryLength))
        .toWellFormed()
        .replaceAll("\0", " ")
      const limit = yield* Check.count("limit", request.limit ?? DEFAULT_FACTS, LIMITS.recalledFacts)
      const bounds = yield* viewOf(request)
      const [offset = 0] = yield* numbers(cursor, 1)
      const synthesize = request.synthesize && offset === 0
      const { facts, ...rest } = yield* admit(actor, { action: "recall" }, ({ member }) =>
        index.recall({ ...member, ...bounds, query, limit, includeArchived, synthesize }),
      )
      return pageOf(
        facts.slice(offset),
        room,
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
      Check.filled("reason", reason, LIMITS.reasonLength).pipe(
        Either.flatMap((text) => Check.content("reason", text)),
        Effect.flatMap((text) => mark(actor, "forget", factId, text)),
      ),
  }
}
