/** The composition of the memory: the store and its access rules in front of the index, both in one root. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Struct from "effect/Struct"
import type { StorageError } from "../../domain/errors/storage.ts"
import { flushedOnce } from "../../platform/sqlite/database.ts"
import { Memory, type MemoryOptions } from "../services/memory.ts"
import { openIndex } from "./index/index.ts"
import { Gate } from "./store/access.ts"
import { documentMethods } from "./store/documents.ts"
import { factMethods } from "./store/facts.ts"
import { openStore } from "./store/schema.ts"
import { sharingMethods } from "./store/sharing.ts"
import { walk } from "./store/walk.ts"

/** How long a write waits for the index. After that it is acknowledged, and the next reader waits instead. */
const INDEX_WAIT = "250 millis"

const open = Effect.fnUntraced(function* ({ root, permissions = "acl" }: MemoryOptions, indexEachWrite: boolean) {
  const store = yield* openStore(root)
  const index = yield* openIndex(root, store)
  const gate = new Gate(store, permissions)
  // The version is already stored, so a fault of the index must not make the caller repeat the write.
  const updateIndex = index.catchUp.pipe(
    Effect.catchAllCause((cause) => Effect.logWarning("the index is behind the store", cause)),
    Effect.forkIn(yield* Effect.scope),
    Effect.flatMap((fiber) => Effect.timeoutOption(Fiber.await(fiber), INDEX_WAIT)),
  )
  const memory = Memory.of({
    ...documentMethods(gate, indexEachWrite ? updateIndex : Effect.void),
    ...sharingMethods(gate),
    ...factMethods(gate, index),
    walk: walk(store),
    reindex: index.rebuild,
  })
  return { store, index, memory }
})

export const memoryLayer = (options: MemoryOptions): Layer.Layer<Memory, StorageError> =>
  Layer.scoped(Memory, Effect.map(open(options, true), Struct.get("memory")))

/** For many writes that are acknowledged together: the disk and the index are waited for once, at the end. */
export const inBulk = Effect.fnUntraced(function* <A, E>(options: MemoryOptions, work: Effect.Effect<A, E, Memory>) {
  const { store, index, memory } = yield* open(options, false)
  const result = yield* flushedOnce(store, Effect.provideService(work, Memory, memory))
  return yield* Effect.as(index.catchUp, result)
}, Effect.scoped)
