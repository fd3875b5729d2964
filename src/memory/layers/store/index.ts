/** The engine: the store of truth and the access rules, in front of an index. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import type { Database } from "../../../platform/sqlite/database.ts"
import { FactIndex } from "../../services/fact-index.ts"
import { Memory, type Permissions } from "../../services/memory.ts"
import { admission } from "./access.ts"
import { documentMethods } from "./documents.ts"
import { factMethods } from "./facts.ts"
import { sharingMethods } from "./sharing.ts"
import { walk } from "./walk.ts"

/** How long a write waits for the index. After that it is acknowledged, and the next reader waits instead. */
const INDEX_WAIT = "250 millis"

export type Indexing = "after each write" | "when asked"

export const engineLayer = (
  store: Database,
  permissions: Permissions,
  indexing: Indexing,
): Layer.Layer<Memory, never, FactIndex> =>
  Layer.scoped(
    Memory,
    Effect.gen(function* () {
      const index = yield* FactIndex
      const admit = admission(store, permissions)
      // The version is already safe, so a fault of the index must not make the caller repeat the write.
      const changed = index.catchUp.pipe(
        Effect.catchAllCause((cause) => Effect.logWarning("the index is behind the store", cause)),
        Effect.forkIn(yield* Effect.scope),
        Effect.flatMap((fiber) => Effect.timeoutOption(Fiber.await(fiber), INDEX_WAIT)),
        Effect.asVoid,
      )
      return Memory.of({
        ...documentMethods(admit, indexing === "when asked" ? Effect.void : changed),
        ...sharingMethods(admit),
        ...factMethods(admit, index),
        walk: walk(store),
        reindex: index.rebuild,
      })
    }),
  )
