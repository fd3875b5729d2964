/** Hands out inotify watches, and always leaves some for other programs of the same user. */
import * as Either from "effect/Either"
import {
  type FolderListener,
  type FolderWatch,
  isWatchable,
  userWatchLimit,
  watchFolder,
} from "../../platform/inotify.ts"
import type { TreeLimits } from "./limits.ts"

export class WatchQuota {
  /** Oldest first. */
  private readonly held = new Map<FolderWatch, FolderListener>()
  private readonly limits: TreeLimits
  private maxWatches: number | undefined

  constructor(limits: TreeLimits) {
    this.limits = limits
  }

  get hasRoom(): boolean {
    this.maxWatches ??= Math.min(this.limits.watches, Math.floor(userWatchLimit() * this.limits.watchShare))
    return this.held.size < this.maxWatches
  }

  /** Undefined if the folder gets no watch. */
  watch(folder: string, listener: FolderListener): FolderWatch | undefined {
    if (!this.hasRoom || !isWatchable(folder)) return undefined
    const started = watchFolder(folder, listener)
    if (Either.isRight(started)) this.held.set(started.right, listener)
    else if (started.left.isAtLimit) this.giveBackHalf()
    return Either.getOrUndefined(started)
  }

  release(watch: FolderWatch): void {
    if (this.held.delete(watch)) watch.close()
  }

  /** Other programs hold the rest, and we took the last. The newest go: installed packages are watched last. */
  private giveBackHalf(): void {
    this.maxWatches = Math.floor(this.held.size / 2)
    for (const [watch, listener] of [...this.held].slice(this.maxWatches)) {
      this.release(watch)
      listener.onBroken()
    }
  }
}
