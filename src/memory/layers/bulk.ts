/** The memory for many writes that are acknowledged together: the disk and the index are waited for once, at the end. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StorageError } from "../../services/storage-errors.ts"
import { FactIndex, type IndexUnusable } from "../services/fact-index.ts"
import type { Memory, MemoryOptions } from "../services/memory.ts"
import { factIndexLayer } from "./index/index.ts"
import { engineLayer } from "./store/index.ts"
import { openStore } from "./store/schema.ts"

export const inBulk = <A, E>(
  { root, permissions = "acl" }: MemoryOptions,
  work: Effect.Effect<A, E, Memory>,
): Effect.Effect<A, E | StorageError | IndexUnusable> =>
  Effect.gen(function* () {
    const store = yield* openStore(root)
    const indexing = yield* Layer.build(factIndexLayer({ root, store, allowAll: permissions === "allow-all" }))
    const index = yield* Effect.provide(FactIndex, indexing)
    const deferred = Layer.succeed(FactIndex, { ...index, catchUp: Effect.void })

    yield* store.bare((sql) => sql.exec("PRAGMA synchronous = NORMAL"))
    const result = yield* Effect.provide(work, Layer.provide(engineLayer(store, permissions), deferred))
    // One commit that waits for the disk flushes the whole log. This one rewrites the header as it is.
    yield* store.bare((sql) => sql.exec("PRAGMA synchronous = FULL"))
    yield* store.write((sql) =>
      sql.exec(`PRAGMA user_version = ${sql.get<{ user_version: number }>("PRAGMA user_version")?.user_version}`),
    )
    yield* index.catchUp
    return result
  }).pipe(Effect.scoped)
