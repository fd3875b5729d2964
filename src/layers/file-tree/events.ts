/** Keeps a tree's folders watched, and says where to look for changes. */
import { overflowCount } from "../../platform/inotify.ts"
import type { Folder } from "./folder.ts"
import type { WatchQuota } from "./watch-quota.ts"

export interface Hints {
  /** Events were lost, so anything may have changed. */
  readonly everywhere: boolean
  /** The names that events pointed to. */
  readonly names: ReadonlyMap<Folder, ReadonlySet<string>>
  /** The folders that have no watch. */
  readonly unwatched: ReadonlyArray<Folder>
}

export class FolderEvents {
  private readonly quota: WatchQuota
  private readonly maxNames: number
  private readonly unwatched = new Set<Folder>()
  private names = new Map<Folder, Set<string>>()
  private nameCount = 0
  private overflows = overflowCount()

  constructor(quota: WatchQuota, maxNames: number) {
    this.quota = quota
    this.maxNames = maxNames
  }

  /** Watches the folder that is now at its path, if it can. Read the folder after this, so that no change is missed. */
  watch(folder: Folder): void {
    // If there is room, the new watch starts before the old one ends. For the same folder, the kernel then keeps it.
    if (!this.quota.hasRoom) this.stopWatching(folder)
    const watch = this.quota.watch(folder.path, {
      onEvent: (name) => this.note(folder, name),
      onBroken: () => this.stopWatching(folder),
    })
    this.stopWatching(folder)
    folder.watch = watch
    if (watch) this.unwatched.delete(folder)
  }

  forget(folder: Folder): void {
    this.stopWatching(folder)
    this.unwatched.delete(folder)
    this.names.delete(folder)
  }

  /** What has gathered since the last call. */
  take(): Hints {
    const everywhere = this.overflows !== overflowCount() || this.nameCount > this.maxNames
    const hints = { everywhere, names: this.names, unwatched: [...this.unwatched] }
    this.overflows = overflowCount()
    this.names = new Map()
    this.nameCount = 0
    return hints
  }

  private stopWatching(folder: Folder): void {
    if (folder.watch) this.quota.release(folder.watch)
    folder.watch = undefined
    this.unwatched.add(folder)
  }

  private note(folder: Folder, name: string): void {
    const names = this.names.get(folder) ?? new Set<string>()
    if (names.has(name) || ++this.nameCount > this.maxNames) return
    this.names.set(folder, names.add(name))
  }
}
