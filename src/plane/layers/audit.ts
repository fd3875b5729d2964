/** The audit log, which keeps each owner's newest events. */
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { Audit, type AuditEvent } from "../services/audit.ts"
import { PlaneStore } from "./store.ts"

const KEPT_EVENTS = 100_000
/** Pruning reads all of an owner's events, so it runs only after they have grown by this fraction. */
const PRUNE_GROWTH = 0.01

const PRUNE = `DELETE FROM audit WHERE owner = ?1
  AND id <= (SELECT id FROM audit WHERE owner = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)`

const COLUMNS = "id, at, owner, agent_id AS agentId, action, subject, outcome, ms"

const withoutNulls = (row: object): AuditEvent =>
  Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as unknown as AuditEvent

export const auditLayer = (kept: number): Layer.Layer<Audit, never, PlaneStore> =>
  Layer.scoped(
    Audit,
    Effect.gen(function* () {
      const store = yield* PlaneStore
      const clock = yield* Effect.clock
      const written = new Map<string, number>()
      // A write starts at once, and is over before the call is answered unless another process holds the lock.
      const waiting = yield* FiberSet.make()
      const fork = yield* FiberSet.runtime(waiting)()
      const detach = (write: Effect.Effect<void>): Effect.Effect<void> => Effect.sync(() => void fork(write))
      yield* Effect.addFinalizer(() =>
        Effect.timeoutOption(Effect.interruptible(FiberSet.awaitEmpty(waiting)), "2 seconds"),
      )
      return {
        record: ({ owner, agentId = null, action, subject = null, outcome, ms = null }) =>
          store
            .write((sql) => {
              const at = new Date(clock.unsafeCurrentTimeMillis()).toISOString()
              sql.run(
                "INSERT INTO audit (at, owner, agent_id, action, subject, outcome, ms) VALUES (?, ?, ?, ?, ?, ?, ?)",
                [at, owner, agentId, action, subject, outcome, ms],
              )
              const count = written.get(owner) ?? 0
              written.set(owner, count + 1)
              if (count % Math.ceil(kept * PRUNE_GROWTH) === 0) sql.run(PRUNE, [owner, BigInt(kept)])
            })
            .pipe(
              Effect.catchAll(({ message }) =>
                Effect.logError(`an event is missing from the audit log: ${message}`, { agentId, action, outcome }),
              ),
              detach,
            ),
        events: ({ owner, before = Number.MAX_SAFE_INTEGER, limit }) =>
          store.read((sql) =>
            sql
              .all<object>(
                `SELECT ${COLUMNS} FROM audit WHERE id < ? ${owner === undefined ? "" : "AND owner = ?"} ORDER BY id DESC LIMIT ?`,
                owner === undefined ? [before, limit] : [before, owner, limit],
              )
              .map(withoutNulls),
          ),
      }
    }),
  )

export const AuditLive: Layer.Layer<Audit, never, PlaneStore> = auditLayer(KEPT_EVENTS)
