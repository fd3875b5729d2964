/** The composition of the memory: the engine over its store and its index, both in one root. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StorageError } from "../../services/storage-errors.ts"
import type { Memory, MemoryOptions } from "../services/memory.ts"
import { factIndexLayer } from "./index/index.ts"
import { engineLayer } from "./store/index.ts"
import { openStore } from "./store/schema.ts"

export const memoryLayer = ({ root, permissions = "acl" }: MemoryOptions): Layer.Layer<Memory, StorageError> =>
  Layer.unwrapScoped(
    Effect.map(openStore(root), (store) =>
      Layer.provide(
        engineLayer(store, permissions),
        factIndexLayer({ root, store, allowAll: permissions === "allow-all" }),
      ),
    ),
  )
