/**
 * The diagnostics of roots whose servers may have been stopped to make room for others. With these, a check of more
 * roots than one call can reach goes on from where the last call stopped.
 */
import * as Effect from "effect/Effect"
import * as RcMap from "effect/RcMap"
import type * as Scope from "effect/Scope"
import type { Problem } from "../../domain/lsp/problems.ts"
import { type ChangeFeed, type FileChange, FileTree } from "../../services/file-tree.ts"
import type { LspRequest, ServerRoot } from "../../services/lsp.ts"
import type { ServerError } from "../../services/lsp-errors.ts"
import type { Session } from "../../services/lsp-session.ts"
import { limits } from "./limits.ts"

export interface SavedCheck {
  /** By file. */
  readonly results: ReadonlyMap<string, ReadonlyArray<Problem>>
  readonly failures: ReadonlyMap<string, ServerError>
  readonly warnings: ReadonlyArray<string>
  /** Knows what the results depend on. Absent if the server failed before it gave any. */
  readonly session: Session | undefined
}

/** What one call sees of the saved checks. */
export interface SavedChecks {
  /** Undefined if there is none, or something that it depends on has changed. */
  readonly get: (root: ServerRoot) => SavedCheck | undefined
  readonly set: (root: ServerRoot, check: SavedCheck) => void
}

/** For a call about a folder. It must come before the call's first question to a server. */
export type OpenSaved = (request: LspRequest) => Effect.Effect<SavedChecks, never, Scope.Scope>

export const NOTHING_SAVED: SavedChecks = { get: () => undefined, set: () => {} }

interface Store {
  readonly feed: ChangeFeed
  /** By the key of the root. Replaced after a restart, so that a call that was under way saves into the old map. */
  checks: Map<string, SavedCheck>
  restarts: number
  /** For each call under way, the changes that other calls have taken from the feed since it began. */
  readonly missedByCalls: Set<Array<ReadonlyArray<FileChange>>>
}

const isAffected = ({ session }: SavedCheck, changes: ReadonlyArray<FileChange>): boolean =>
  session?.isOutdatedBy(changes) ?? false

const open = Effect.fnUntraced(function* (
  store: Store,
  restarts: number,
): Effect.fn.Return<SavedChecks, never, Scope.Scope> {
  if (restarts > store.restarts) Object.assign(store, { checks: new Map(), restarts })
  if (restarts < store.restarts) return NOTHING_SAVED
  const { feed, checks, missedByCalls } = store
  const missed: Array<ReadonlyArray<FileChange>> = []
  const forgetAffected = (changes: ReadonlyArray<FileChange>): void => {
    for (const [key, check] of store.checks) {
      if (isAffected(check, changes)) store.checks.delete(key)
    }
    for (const batches of missedByCalls) batches.push(changes)
    missedByCalls.add(missed)
  }
  yield* feed.refresh
  yield* Effect.acquireRelease(Effect.map(feed.take, forgetAffected), () =>
    Effect.sync(() => missedByCalls.delete(missed)),
  )
  return {
    get: (root) => checks.get(root.key),
    set: (root, check) => {
      if (!isAffected(check, missed.flat())) checks.set(root.key, check)
    },
  }
})

const makeStore = Effect.fnUntraced(function* (folder: string): Effect.fn.Return<Store, never, Scope.Scope | FileTree> {
  const tree = yield* FileTree
  const feed = yield* tree.follow(folder, () => true)
  return { feed, checks: new Map(), restarts: 0, missedByCalls: new Set() }
})

export const makeSavedChecks: Effect.Effect<OpenSaved, never, Scope.Scope | FileTree> = Effect.map(
  RcMap.make({ lookup: makeStore, idleTimeToLive: limits.savedMs }),
  (stores) => (request) =>
    Effect.flatMap(RcMap.get(stores, request.followedFolder()), (store) => open(store, request.restarts)),
)
