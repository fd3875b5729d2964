/**
 * The diagnostics of sites whose servers may have been stopped to make room for others. With these, a check of more
 * roots than one call can reach goes on from where the last call stopped.
 */
import * as Effect from "effect/Effect"
import * as RcMap from "effect/RcMap"
import type * as Scope from "effect/Scope"
import { type ChangeFeed, type FileChange, FileTree } from "../../services/file-tree.ts"
import type { ServerError } from "../../services/lsp.ts"
import type { Diagnostics } from "./adapters/default.ts"
import { followedFolder } from "./followed-folder.ts"
import { limits } from "./limits.ts"
import type { Session } from "./session.ts"
import { keyOfSite, type Site } from "./sites.ts"

export interface SavedCheck {
  /** By file. */
  readonly results: ReadonlyMap<string, Diagnostics>
  readonly failures: ReadonlyMap<string, ServerError>
  readonly warnings: ReadonlyArray<string>
  /** Knows what the results depend on. Absent if the server failed before it gave any. */
  readonly session: Session | undefined
}

/** What one call sees of the saved checks. */
export interface SavedView {
  /** Undefined if there is none, or something that it depends on has changed. */
  readonly get: (site: Site) => SavedCheck | undefined
  readonly set: (site: Site, check: SavedCheck) => void
}

export interface SavedChecks {
  /** For a call about this folder. It must come before the call's first question to a server. */
  readonly open: (folder: string) => Effect.Effect<SavedView, never, Scope.Scope>
  readonly clear: Effect.Effect<void>
}

export const NOTHING_SAVED: SavedView = { get: () => undefined, set: () => {} }

interface Store {
  readonly feed: ChangeFeed
  readonly checks: Map<string, SavedCheck>
  /** For each call under way, the changes that other calls have taken from the feed since it began. */
  readonly missedByCalls: Set<Array<ReadonlyArray<FileChange>>>
}

const isAffected = ({ session }: SavedCheck, changes: ReadonlyArray<FileChange>): boolean =>
  session !== undefined && (changes.some(session.dependsOn) || session.adapter.isOutdated())

const openView = Effect.fnUntraced(function* ({
  feed,
  checks,
  missedByCalls,
}: Store): Effect.fn.Return<SavedView, never, Scope.Scope> {
  const missed: Array<ReadonlyArray<FileChange>> = []
  const forgetAffected = (changes: ReadonlyArray<FileChange>): void => {
    for (const [key, check] of checks) if (isAffected(check, changes)) checks.delete(key)
    for (const batches of missedByCalls) batches.push(changes)
    missedByCalls.add(missed)
  }
  yield* feed.refresh
  yield* Effect.acquireRelease(Effect.map(feed.take, forgetAffected), () =>
    Effect.sync(() => missedByCalls.delete(missed)),
  )
  return {
    get: (site) => checks.get(keyOfSite(site)),
    set: (site, check) => {
      if (!isAffected(check, missed.flat())) checks.set(keyOfSite(site), check)
    },
  }
})

export const makeSavedChecks = Effect.fnUntraced(function* (
  workdir: string,
): Effect.fn.Return<SavedChecks, never, Scope.Scope | FileTree> {
  const tree = yield* FileTree
  const newStore = (feed: ChangeFeed): Store => ({ feed, checks: new Map(), missedByCalls: new Set() })
  const stores = yield* RcMap.make({
    lookup: (folder: string) =>
      Effect.map(
        tree.follow(folder, () => true),
        newStore,
      ),
    idleTimeToLive: limits.idleMs,
  })
  return {
    open: (folder) => Effect.flatMap(RcMap.get(stores, followedFolder(workdir, folder)), openView),
    clear: Effect.flatMap(RcMap.keys(stores), (folders) =>
      Effect.forEach(folders, (folder) => RcMap.invalidate(stores, folder), { discard: true }),
    ),
  }
})
