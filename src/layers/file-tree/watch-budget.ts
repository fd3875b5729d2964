/** Hands out inotify watches, and always leaves some for other programs of the same user. */
import { type FolderListener, type FolderWatch, userWatchLimit, watchFolder } from "../../platform/inotify.ts"
import type { TreeLimits } from "./limits.ts"

export class WatchBudget {
  /** Oldest first. */
  private readonly held = new Map<FolderWatch, FolderListener>()
  private readonly limits: TreeLimits
  private most: number | undefined

  constructor(limits: TreeLimits) {
    this.limits = limits
  }

  get hasRoom(): boolean {
    this.most ??= Math.min(this.limits.watches, Math.floor(userWatchLimit() * this.limits.watchShare))
    return this.held.size < this.most
  }

  /** Undefined if the folder gets no watch. */
  watch(folder: string, listener: FolderListener): FolderWatch | undefined {
    if (!this.hasRoom) return undefined
    const watch = watchFolder(folder, listener)
    if (watch === "limit reached") this.giveBackHalf()
    if (typeof watch === "string") return undefined
    this.held.set(watch, listener)
    return watch
  }

  release(watch: FolderWatch): void {
    if (this.held.delete(watch)) watch.close()
  }

  /** Other programs hold the rest, and we took the last. The newest go: installed packages are watched last. */
  private giveBackHalf(): void {
    this.most = Math.floor(this.held.size / 2)
    for (const [watch, listener] of [...this.held].slice(this.most)) {
      this.release(watch)
      listener.onBroken()
    }
  }
}
