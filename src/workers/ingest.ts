/** Indexes one batch of the memory's changes, as another process might, and ends. */
import { workerData } from "node:worker_threads"
import * as Effect from "effect/Effect"
import { indexFile } from "../memory/layers/index/file.ts"
import { ingest } from "../memory/layers/index/ingest.ts"
import { follows } from "../memory/layers/index/progress.ts"
import { openStore } from "../memory/layers/store/schema.ts"
import { driverFile } from "../platform/sqlite.ts"

const { root, parentDriver }: { readonly root: string; readonly parentDriver: string } = workerData

const work = Effect.gen(function* () {
  const truth = yield* openStore(root)
  const store = yield* truth.bare((sql) => sql)
  const { database } = yield* (yield* indexFile(root, truth, () => undefined)).current
  yield* database.write((index) => follows(index, store) && ingest(index, store))
})

// With another copy of SQLite than the parent's, the batch is left to the parent.
if (driverFile() === parentDriver) void Effect.runPromise(Effect.scoped(work))
