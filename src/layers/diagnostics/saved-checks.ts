/**
 * The diagnostics of roots whose servers may have been stopped to make room for others. With these, a check of more
 * roots than one call can reach goes on from where the last call stopped.
 */

import * as Effect from "effect/Effect"
import type * as Either from "effect/Either"
import * as RcMap from "effect/RcMap"
import type * as Scope from "effect/Scope"
import type { Problem } from "../../domain/lsp/problems.ts"
import { type ChangeFeed, type FileChange, FileTree } from "../../services/file-tree.ts"
import type { LspRequest, RootFiles } from "../../services/lsp.ts"
import type { ServerError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import { limits } from "./limits.ts"

/** What one call learns of one root. It is filled as answers come, so that a call that runs out of time has them. */
export interface RootCheck extends RootFiles {
  /** By file. */
  answers: Map<string, Either.Either<ReadonlyArray<Problem>, ServerError>>
  warnings: ReadonlyArray<string>
  /** Knows what the answers depend on. Absent if the server failed before it gave any. */
  session?: Session
}

/** By the key of the root. */
export type SavedChecks = Map<string, RootCheck>

/** Gives the checks that still hold. It must come before the call's first question to a server. */
export type OpenSaved = (request: LspRequest) => Effect.Effect<SavedChecks, never, Scope.Scope>

interface Store {
  readonly feed: ChangeFeed
  /** Replaced after a change or a restart, so that a call that was under way saves into the old map. */
  checks: SavedChecks
  restarts: number
}

const open = Effect.fnUntraced(function* (store: Store, restarts: number): Effect.fn.Return<SavedChecks> {
  if (restarts > store.restarts) Object.assign(store, { checks: new Map(), restarts })
  yield* store.feed.refresh
  const withoutOutdated = (changes: ReadonlyArray<FileChange>): SavedChecks => {
    if (changes.length > 0) store.checks = new Map(store.checks)
    for (const [key, { session }] of store.checks) {
      if (session?.isOutdatedBy(changes)) store.checks.delete(key)
    }
    return restarts < store.restarts ? new Map() : store.checks
  }
  return yield* Effect.uninterruptible(Effect.map(store.feed.take, withoutOutdated))
})

const makeStore = Effect.fnUntraced(function* (folder: string): Effect.fn.Return<Store, never, Scope.Scope | FileTree> {
  const tree = yield* FileTree
  return { feed: yield* tree.follow(folder, () => true), checks: new Map(), restarts: 0 }
})

export const makeSavedChecks: Effect.Effect<OpenSaved, never, Scope.Scope | FileTree> = Effect.map(
  RcMap.make({ lookup: makeStore, idleTimeToLive: limits.savedMs }),
  (stores) => (request) =>
    Effect.flatMap(RcMap.get(stores, request.followedFolder()), (store) => open(store, request.restarts)),
)
