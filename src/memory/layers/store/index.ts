/** The engine: the store and the access rules, in front of an index. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import type { Database } from "../../../platform/sqlite/database.ts"
import { FactIndex } from "../../services/fact-index.ts"
import { Memory, type Permissions } from "../../services/memory.ts"
import { authorizer } from "./access.ts"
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
      const authorize = authorizer(store, permissions)
      // The version is already stored, so a fault of the index must not make the caller repeat the write.
      const updateIndex = index.catchUp.pipe(
        Effect.catchAllCause((cause) => Effect.logWarning("the index is behind the store", cause)),
        Effect.forkIn(yield* Effect.scope),
        Effect.flatMap((fiber) => Effect.timeoutOption(Fiber.await(fiber), INDEX_WAIT)),
        Effect.asVoid,
      )
      return Memory.of({
        ...documentMethods(authorize, indexing === "when asked" ? Effect.void : updateIndex),
        ...sharingMethods(authorize),
        ...factMethods(authorize, index),
        walk: walk(store),
        reindex: index.rebuild,
      })
    }),
  )
