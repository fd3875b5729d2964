/** Indexes one batch of the memory's changes in a worker thread, and ends. */

import * as Effect from "effect/Effect"
import { driverFile } from "../../../platform/sqlite/connection.ts"
import { workerInput } from "../../../platform/worker.ts"
import { openStore } from "../store/schema.ts"
import { indexFile } from "./file.ts"
import { ingest } from "./ingest.ts"
import { matchesStore } from "./progress.ts"

const { root, parentDriver } = workerInput<{ readonly root: string; readonly parentDriver: string }>()

const work = Effect.gen(function* () {
  const storeDatabase = yield* openStore(root)
  const store = yield* storeDatabase.direct((sql) => sql)
  const file = yield* indexFile(root, storeDatabase)
  const { database } = yield* file.current
  yield* database.write((index) => matchesStore(index, store) && ingest(index, store))
})

// With another copy of SQLite than the parent's, the batch is left to the parent.
if (driverFile() === parentDriver) void Effect.runPromise(Effect.scoped(work))
