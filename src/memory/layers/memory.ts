/** The composition of the memory: the engine over its store and its index, both in one root. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StorageError } from "../../domain/errors/storage.ts"
import { type Database, flushedOnce } from "../../platform/sqlite/database.ts"
import { FactIndex } from "../services/fact-index.ts"
import type { Memory, MemoryOptions } from "../services/memory.ts"
import type { IndexUnusable } from "../services/memory-errors.ts"
import { factIndexLayer } from "./index/index.ts"
import { engineLayer, type Indexing } from "./store/index.ts"
import { openStore } from "./store/schema.ts"

const layerOn = (
  store: Database,
  { root, permissions = "acl" }: MemoryOptions,
  indexing: Indexing,
): Layer.Layer<Memory | FactIndex> =>
  Layer.provideMerge(
    engineLayer(store, permissions, indexing),
    factIndexLayer({ root, store, allowAll: permissions === "allow-all" }),
  )

export const memoryLayer = (options: MemoryOptions): Layer.Layer<Memory, StorageError> =>
  Layer.unwrapScoped(Effect.map(openStore(options.root), (store) => layerOn(store, options, "after each write")))

/** For many writes that are acknowledged together: the disk and the index are waited for once, at the end. */
export const inBulk = <A, E>(
  options: MemoryOptions,
  work: Effect.Effect<A, E, Memory>,
): Effect.Effect<A, E | StorageError | IndexUnusable> =>
  Effect.flatMap(openStore(options.root), (store) =>
    flushedOnce(store, work).pipe(
      Effect.zipLeft(Effect.flatMap(FactIndex, (index) => index.catchUp)),
      Effect.provide(layerOn(store, options, "when asked")),
    ),
  ).pipe(Effect.scoped)
