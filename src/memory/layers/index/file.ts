/** The connection to index.db, which anyone may delete at any time. */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { StorageError } from "../../../domain/errors/storage.ts"
import { type Database, openDatabase } from "../../../platform/sqlite/database.ts"
import { createAgainIfDeleted, deleteDatabase, inodeOf } from "../../../platform/sqlite/files.ts"
import { FORMAT_1 } from "./tables.ts"
import { type Cache, newCache } from "./view.ts"

export interface IndexFile {
  /** The file that is there now, with its cache. One caller at a time. */
  readonly current: Effect.Effect<{ readonly database: Database; readonly cache: Cache }, StorageError>
  readonly discard: Effect.Effect<void, StorageError>
}

export const indexFile = Effect.fnUntraced(function* (
  root: string,
  store: Database,
): Effect.fn.Return<IndexFile, never, Scope.Scope> {
  const file = join(root, "index.db")
  let open: { database: Database; cache: Cache; inode: bigint | undefined } | undefined
  let scope = yield* Scope.make()
  const close = Effect.suspend(() => Scope.close(scope, Exit.void))
  yield* Effect.addFinalizer(() => close)

  // Under the store's write lock, so that no process removes the log of a file that another has just made.
  const create = store.write(() => createAgainIfDeleted(file))

  const current = Effect.gen(function* () {
    while (open?.inode === undefined || open.inode !== inodeOf(file)) {
      open = undefined
      yield* close
      scope = yield* Scope.make()
      if (inodeOf(file) === undefined) yield* create
      const inode = inodeOf(file)
      const database = yield* Scope.extend(openDatabase({ file, formats: [FORMAT_1], durable: false }), scope)
      open = { database, cache: newCache(), inode }
    }
    return open
  })
  return { current, discard: store.write(() => deleteDatabase(file)) }
})
