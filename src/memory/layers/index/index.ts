/** The fact index over index.db: catch up with the store, then answer from one snapshot. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StorageError } from "../../../domain/errors/storage.ts"
import { driverFile, type Sql } from "../../../platform/sqlite/connection.ts"
import type { Database } from "../../../platform/sqlite/database.ts"
import { startWorker } from "../../../platform/worker.ts"
import { nextTurn } from "../../../services/call.ts"
import type { Maintenance } from "../../services/memory.ts"
import { IndexUnusable } from "../../services/memory-errors.ts"
import { indexFile } from "./file.ts"
import { lastApplied, lastChange, matchesStore, nextBatch } from "./progress.ts"
import { scalar } from "./tables.ts"
import type { Snapshot } from "./view.ts"

export type Code = typeof import("./deferred.ts")

export interface FactIndex {
  /** Optional after a write: it saves the next reader the work. */
  readonly catchUp: Effect.Effect<unknown, IndexUnusable>
  readonly rebuild: Maintenance["reindex"]
  /** Runs `ask` on one snapshot, once the index and its cached columns are up to date. */
  readonly query: <A>(ask: (code: Code, snapshot: Snapshot) => A) => Effect.Effect<A, IndexUnusable>
}

/** A large document takes a second to index, which must not hold up the rest of the process. */
const ingestInWorker = (root: string): Effect.Effect<void> =>
  Effect.async((resume) => {
    const workerData = { root, parentDriver: driverFile() }
    startWorker("ingest", { workerData }).on("exit", () => resume(Effect.void))
  })

const isDamaged = (error: StorageError): boolean => error._tag === "StorageFailed" && error.isDamaged

const totals = (index: Sql): { documents: number; facts: number } => ({
  documents: scalar<number>(index, "SELECT count(*) AS value FROM documents") ?? 0,
  facts: scalar<number>(index, "SELECT count(*) AS value FROM spans WHERE died IS NULL") ?? 0,
})

export const openIndex = Effect.fnUntraced(function* (
  root: string,
  storeDatabase: Database,
): Effect.fn.Return<FactIndex, StorageError, Scope.Scope> {
  const file = yield* indexFile(root, storeDatabase)
  const loadCode = yield* Effect.cached(Effect.uninterruptible(Effect.promise(() => import("./deferred.ts"))))
  const lock = yield* Effect.makeSemaphore(1)
  // The store is read inside the index's transaction, so that it is never the older of the two.
  const store = yield* storeDatabase.direct((sql) => sql)

  // Applies the changes that the store has now. Later ones must not keep a caller waiting.
  const catchUp = Effect.gen(function* () {
    const target = yield* storeDatabase.read(lastChange)
    let triedInWorker: number | undefined
    while (true) {
      const { database, cache } = yield* file.current
      const seq = yield* database.read((index) => (matchesStore(index, store) ? lastApplied(index) : undefined))
      if (seq === undefined) yield* file.discard
      else if (seq >= target) return { database, cache }
      else if (seq !== triedInWorker && (yield* database.read((index) => nextBatch(index, store))).oversized) {
        // If the worker fails, the same batch is then done here, where its failure can be reported.
        triedInWorker = seq
        yield* Effect.uninterruptible(ingestInWorker(root))
      } else {
        const { ingest } = yield* loadCode
        yield* database.write((index) => ingest(index, store))
        yield* nextTurn
      }
    }
  })

  /** One caller at a time. A damaged file is deleted, and the work runs once more. */
  const exclusive = <A>(work: Effect.Effect<A, StorageError>): Effect.Effect<A, IndexUnusable> =>
    work.pipe(
      Effect.catchIf(isDamaged, () => Effect.zipRight(file.discard, work)),
      Effect.mapError((cause) => new IndexUnusable({ cause })),
      lock.withPermits(1),
    )

  const query = Effect.fnUntraced(function* <A>(ask: (code: Code, snapshot: Snapshot) => A) {
    const code = yield* loadCode
    const { database, cache } = yield* catchUp
    while (true) {
      const answered = yield* database.read((index) =>
        cache.columns.refresh(index, store) ? { result: ask(code, { ...cache, index, store }) } : undefined,
      )
      if (answered) return answered.result
      yield* nextTurn
    }
  })
  const rebuild = Effect.flatMap(Effect.zipRight(file.discard, catchUp), ({ database }) => database.read(totals))
  return { catchUp: exclusive(catchUp), rebuild: exclusive(rebuild), query: (ask) => exclusive(query(ask)) }
})
