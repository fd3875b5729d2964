/** The fact index over index.db: catch up with the store, then answer from one snapshot. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StorageError } from "../../../domain/errors/storage.ts"
import { driverFile, type Sql } from "../../../platform/sqlite/connection.ts"
import type { Database } from "../../../platform/sqlite/database.ts"
import { startWorker } from "../../../platform/worker.ts"
import { nextTurn } from "../../../services/call.ts"
import { FactIndex, IndexUnusable, type PageRequest, UnknownViewCursor } from "../../services/fact-index.ts"
import { Columns } from "./columns.ts"
import { indexFile } from "./file.ts"
import { positionOf } from "./pages.ts"
import { Postings } from "./postings.ts"
import { applied, follows, lastChange, nextBatch } from "./progress.ts"
import { scalar } from "./tables.ts"
import { Readers, type Snapshot, viewOf } from "./view.ts"

export interface FactIndexOptions {
  readonly root: string
  readonly store: Database
  /** Switches enforcement off. */
  readonly allowAll: boolean
}

type Heavy = typeof import("./heavy.ts")

/** A large document takes a second to index, which must not hold up the rest of the process. */
const ingestAside = (root: string): Effect.Effect<void> =>
  Effect.async((resume) => {
    const workerData = { root, parentDriver: driverFile() }
    startWorker("ingest", { workerData }).on("exit", () => resume(Effect.void))
  })

const isDamage = (error: StorageError): boolean =>
  error._tag === "StorageFailed" && /^SQLITE_(CORRUPT|NOTADB|IOERR_SHORT_READ|READONLY_DBMOVED)/.test(error.code)

export const factIndexLayer = ({ root, store: truth, allowAll }: FactIndexOptions): Layer.Layer<FactIndex> =>
  Layer.scoped(
    FactIndex,
    Effect.gen(function* () {
      const file = yield* indexFile(root, truth, () => ({
        columns: new Columns(),
        readers: new Readers(),
        postings: new Postings(),
      }))
      const turn = yield* Effect.makeSemaphore(1)
      const heavy = yield* Effect.cached(Effect.uninterruptible(Effect.promise(() => import("./heavy.ts"))))

      /** Up to the changes that the store has now: later ones must not keep a caller waiting. */
      const caughtUp = Effect.gen(function* () {
        // Kept, so that the store is read within the index's transaction and is never the older of the two.
        const store: Sql = yield* truth.bare((sql) => sql)
        const target = yield* truth.read(lastChange)
        let triedAside: number | undefined
        for (;;) {
          const { database, cache } = yield* file.current
          const seq = yield* database.read((index) => (follows(index, store) ? applied(index) : undefined))
          if (seq === undefined) yield* file.discard
          else if (seq >= target) return { database, cache, store }
          else if (seq !== triedAside && (yield* database.read((index) => nextBatch(index, store))).oversized) {
            // If the worker gets nowhere, the same batch is done here, where its failure can be reported.
            triedAside = seq
            yield* Effect.uninterruptible(ingestAside(root))
          } else {
            const { ingest } = yield* heavy
            yield* database.write((index) => ingest(index, store))
            yield* nextTurn
          }
        }
      })

      const guarded = <A>(work: Effect.Effect<A, StorageError>): Effect.Effect<A, IndexUnusable> =>
        work.pipe(
          Effect.catchIf(isDamage, () => Effect.zipRight(file.discard, work)),
          Effect.mapError(({ message }) => new IndexUnusable({ reason: message.replace(/\.$/, "") })),
          turn.withPermits(1),
        )

      const answer = <A>(body: (heavy: Heavy, snapshot: Snapshot) => A): Effect.Effect<A, IndexUnusable> =>
        guarded(
          Effect.gen(function* () {
            const loaded = yield* heavy
            const { database, cache, store } = yield* caughtUp
            for (;;) {
              const done = yield* database.read(
                (index) =>
                  cache.columns.refresh(index, store) && { result: body(loaded, { ...cache, index, store, allowAll }) },
              )
              if (done) return done.result
              yield* nextTurn
            }
          }),
        )

      const paged = <Name extends "fileMap" | "graph">(name: Name) =>
        Effect.fn(`FactIndex.${name}`)(function* (request: PageRequest) {
          const start = positionOf(request.cursor)
          if (!start) return yield* new UnknownViewCursor()
          return yield* answer(
            (views, snapshot) => views[name](viewOf(snapshot, request), start, request.room) as ReturnType<Heavy[Name]>,
          )
        })

      const count = (index: Sql): { documents: number; facts: number } => ({
        documents: scalar(index, "SELECT count(*) AS value FROM documents") ?? 0,
        facts: scalar(index, "SELECT count(*) AS value FROM spans WHERE died IS NULL") ?? 0,
      })

      return FactIndex.of({
        catchUp: guarded(Effect.asVoid(caughtUp)),
        rebuild: guarded(
          Effect.flatMap(Effect.zipRight(file.discard, caughtUp), ({ database }) => database.read(count)),
        ),
        recall: Effect.fn("FactIndex.recall")((request) => answer(({ recall }, snapshot) => recall(snapshot, request))),
        find: Effect.fn("FactIndex.find")((reader, id) => answer(({ find }, snapshot) => find(snapshot, reader, id))),
        fileMap: paged("fileMap"),
        graph: paged("graph"),
      })
    }),
  )
