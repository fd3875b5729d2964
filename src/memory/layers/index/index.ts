/** The fact index over index.db: catch up with the store, then answer from one snapshot. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StorageError } from "../../../domain/errors/storage.ts"
import { driverFile, type Sql } from "../../../platform/sqlite/connection.ts"
import type { Database } from "../../../platform/sqlite/database.ts"
import { startWorker } from "../../../platform/worker.ts"
import { nextTurn } from "../../../services/call.ts"
import { FactIndex, type PageRequest } from "../../services/fact-index.ts"
import { IndexUnusable } from "../../services/memory-errors.ts"
import { Columns } from "./columns.ts"
import { type IndexFile, indexFile } from "./file.ts"
import { positionOf } from "./pages.ts"
import { Postings } from "./postings.ts"
import { lastApplied, lastChange, matchesStore, nextBatch } from "./progress.ts"
import { scalar } from "./tables.ts"
import { Readers, type Snapshot, viewOf } from "./view.ts"

export interface FactIndexOptions {
  readonly root: string
  readonly store: Database
  /** Switches the access rules off. */
  readonly allowAll: boolean
}

type Code = typeof import("./deferred.ts")
type Cache = Pick<Snapshot, "columns" | "readers" | "postings">

interface Index extends FactIndexOptions {
  readonly file: IndexFile<Cache>
  readonly loadCode: Effect.Effect<Code>
}

const newCache = (): Cache => ({ columns: new Columns(), readers: new Readers(), postings: new Postings() })

/** A large document takes a second to index, which must not hold up the rest of the process. */
const ingestInWorker = (root: string): Effect.Effect<void> =>
  Effect.async((resume) => {
    const workerData = { root, parentDriver: driverFile() }
    startWorker("ingest", { workerData }).on("exit", () => resume(Effect.void))
  })

/** Applies the changes that the store has now. Later ones must not keep a caller waiting. */
const catchUp = Effect.fnUntraced(function* ({ root, store: storeDatabase, file, loadCode }: Index) {
  // The store is read inside the index's transaction, so that it is never the older of the two.
  const store = yield* storeDatabase.direct((sql) => sql)
  const target = yield* storeDatabase.read(lastChange)
  let triedInWorker: number | undefined
  while (true) {
    const { database, cache } = yield* file.current
    const seq = yield* database.read((index) => (matchesStore(index, store) ? lastApplied(index) : undefined))
    if (seq === undefined) yield* file.discard
    else if (seq >= target) return { database, cache, store }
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

/** Runs `query` on one snapshot, once the index and its cached columns are up to date. */
const runQuery = Effect.fnUntraced(function* <A>(self: Index, query: (code: Code, snapshot: Snapshot) => A) {
  const code = yield* self.loadCode
  const { database, cache, store } = yield* catchUp(self)
  while (true) {
    const answered = yield* database.read((index) => {
      if (!cache.columns.refresh(index, store)) return undefined
      return { result: query(code, { ...cache, index, store, allowAll: self.allowAll }) }
    })
    if (answered) return answered.result
    yield* nextTurn
  }
})

const rebuild = Effect.fnUntraced(function* (self: Index) {
  yield* self.file.discard
  const { database } = yield* catchUp(self)
  const count = (index: Sql, rows: string): number => scalar(index, `SELECT count(*) AS value FROM ${rows}`) ?? 0
  return yield* database.read((index) => ({
    documents: count(index, "documents"),
    facts: count(index, "spans WHERE died IS NULL"),
  }))
})

const isDamaged = (error: StorageError): boolean => error._tag === "StorageFailed" && error.isDamaged

const makeFactIndex = Effect.fnUntraced(function* (options: FactIndexOptions) {
  const file = yield* indexFile(options.root, options.store, newCache)
  const loadCode = yield* Effect.cached(Effect.uninterruptible(Effect.promise(() => import("./deferred.ts"))))
  const self: Index = { ...options, file, loadCode }
  const lock = yield* Effect.makeSemaphore(1)

  /** One caller at a time. A damaged file is deleted, and the work runs once more. */
  const exclusive = <A>(work: Effect.Effect<A, StorageError>): Effect.Effect<A, IndexUnusable> =>
    work.pipe(
      Effect.catchIf(isDamaged, () => Effect.zipRight(file.discard, work)),
      Effect.mapError((cause) => new IndexUnusable({ cause })),
      lock.withPermits(1),
    )
  const answer = <A>(query: (code: Code, snapshot: Snapshot) => A): Effect.Effect<A, IndexUnusable> =>
    exclusive(runQuery(self, query))
  const paged = <Name extends "fileMap" | "graph">(name: Name) =>
    Effect.fn(`FactIndex.${name}`)(function* (request: PageRequest) {
      const start = yield* positionOf(request.cursor)
      return yield* answer(
        (code, snapshot) => code[name](viewOf(snapshot, request), start, request.budget) as ReturnType<Code[Name]>,
      )
    })

  return FactIndex.of({
    catchUp: exclusive(Effect.asVoid(catchUp(self))),
    rebuild: exclusive(rebuild(self)),
    recall: Effect.fn("FactIndex.recall")((request) => answer(({ recall }, snapshot) => recall(snapshot, request))),
    find: Effect.fn("FactIndex.find")((reader, id) => answer(({ find }, snapshot) => find(snapshot, reader, id))),
    fileMap: paged("fileMap"),
    graph: paged("graph"),
  })
})

export const factIndexLayer = (options: FactIndexOptions): Layer.Layer<FactIndex> =>
  Layer.scoped(FactIndex, makeFactIndex(options))
