/** Indexes one batch of the memory's changes, as another process might, and ends. */
import { workerData } from "node:worker_threads"
import * as Effect from "effect/Effect"
import { driverFile } from "../../../platform/sqlite/connection.ts"
import { openStore } from "../store/schema.ts"
import { indexFile } from "./file.ts"
import { ingest } from "./ingest.ts"
import { follows } from "./progress.ts"

const { root, parentDriver }: { readonly root: string; readonly parentDriver: string } = workerData

const work = Effect.gen(function* () {
  const truth = yield* openStore(root)
  const store = yield* truth.bare((sql) => sql)
  const { database } = yield* (yield* indexFile(root, truth, () => undefined)).current
  yield* database.write((index) => follows(index, store) && ingest(index, store))
})

// With another copy of SQLite than the parent's, the batch is left to the parent.
if (driverFile() === parentDriver) void Effect.runPromise(Effect.scoped(work))
