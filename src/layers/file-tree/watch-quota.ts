/** Hands out inotify watches, and always leaves some for other programs of the same user. */
import { type FolderListener, type FolderWatch, userWatchLimit, watchFolder } from "../../platform/inotify.ts"

/** The share of the user's inotify watches to take. The rest is for other programs, such as a dev server. */
const WATCH_SHARE = 0.25

export class WatchQuota {
  /** Oldest first. */
  private readonly held = new Map<FolderWatch, FolderListener>()
  private maxWatches: number

  constructor(most: number) {
    this.maxWatches = Math.min(most, Math.floor(userWatchLimit() * WATCH_SHARE))
  }

  get hasRoom(): boolean {
    return this.held.size < this.maxWatches
  }

  /** Undefined if the folder gets no watch. */
  watch(folder: string, listener: FolderListener): FolderWatch | undefined {
    const watch = this.hasRoom ? watchFolder(folder, listener) : undefined
    if (watch === "at limit") return void this.giveBackHalf()
    if (watch) this.held.set(watch, listener)
    return watch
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
