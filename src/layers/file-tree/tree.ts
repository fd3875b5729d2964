/**
 * A record of the files below one folder. An update compares it with the disk, and reports the differences. Events only
 * say where to look: folders with no watch, and all folders after lost events, are compared entry by entry.
 *
 * The disk is read synchronously, in slices. A trip to the thread pool would cost ten times each of these calls.
 */
import { basename, join } from "node:path"
import { isWithin } from "../../domain/path/within.ts"
import type { Work } from "../../domain/text/work.ts"
import { entriesOf, lstatOf, realPathOf, type Stats, statOf } from "../../platform/stat.ts"
import type { FileChange, Hints } from "../../services/file-tree.ts"
import { FolderEvents } from "./events.ts"
import { type Folder, holdsPackages, isSameFolder, isSkipped, makeFolder, NOT_STAMPED, pathIn } from "./folder.ts"
import type { TreeLimits } from "./limits.ts"
import { fileStamp, RecentContent, type Stamp, writtenSince } from "./stamp.ts"
import type { WatchQuota } from "./watch-quota.ts"

export class Tree {
  readonly listeners = new Set<(change: FileChange) => void>()
  /** The tree has reached its limit of entries, and changes in a part of it go unseen. */
  isFull = false
  readonly maxEntries: number
  private readonly root: string
  private readonly events: FolderEvents<Folder>
  private readonly recent = new RecentContent()
  private readonly folders = new Set<Folder>()
  /** Names that can change with no event in their folder: symbolic links, and files with several hard links. */
  private readonly links = new Map<Folder, Set<string>>()
  /** The stamps of the folders outside the tree that a link has led into. */
  private readonly linkedFolders = new Set<Stamp>()
  /** Found and not yet read. The project's own come first, so that they get the watches. */
  private readonly newFolders = { own: [] as Array<Folder>, installed: [] as Array<Folder> }
  /** The removal of their entries is not yet reported. */
  private readonly removedFolders: Array<Folder> = []
  private top: Folder | undefined
  private entryCount = 0
  private sawHardLinkChange = false

  constructor(root: string, quota: WatchQuota, limits: TreeLimits) {
    this.root = root
    this.maxEntries = limits.entries
    this.events = new FolderEvents(quota, limits.pendingNames)
  }

  /** Reports every change whose event Node has delivered, or that gives no event. Run one update at a time. */
  *update(): Work<void> {
    const hints = this.events.take()
    this.sawHardLinkChange = false
    this.checkRoot()
    if (!hints.everywhere) yield* this.followHints(hints)
    // A changed file's other names may lie among installed packages, where links are too many to check each time.
    if (hints.everywhere || this.sawHardLinkChange) for (const folder of [...this.folders]) yield* this.scan(folder)
    yield* this.emptyRemovedFolders()
    yield* this.readNewFolders()
  }

  close(): void {
    this.events.close()
  }

  private checkRoot(): void {
    const stats = statOf(this.root)
    if (this.top && !(stats && isSameFolder(this.top, stats, false))) {
      this.removeFolder(this.top)
      this.top = undefined
    }
    if (stats && !this.top) {
      this.top = makeFolder({ path: this.root, realPath: undefined, isLink: false, installed: false }, stats)
      this.enter(this.top)
    }
  }

  private *followHints({ unwatched, names }: Hints<Folder>): Work<void> {
    for (const folder of unwatched) yield* this.scan(folder)
    for (const [folder, linked] of [...this.links]) yield* this.compareAll(folder, [...linked])
    for (const [folder, named] of names) {
      // A folder's own removal comes under its own name. One made in its place can have the same inode, but no watch.
      if (named.has(basename(folder.path))) yield* this.scan(folder)
      else yield* this.compareAll(folder, named)
    }
  }

  private *emptyRemovedFolders(): Work<void> {
    for (let folder = this.removedFolders.pop(); folder; folder = this.removedFolders.pop()) {
      for (const [name, entry] of folder.entries) {
        this.removeEntry(folder, name, entry)
        yield
      }
    }
  }

  private *readNewFolders(): Work<void> {
    const { own, installed } = this.newFolders
    while (own.length + installed.length > 0) {
      const level = own.length > 0 ? own.splice(0) : installed.splice(0)
      for (const folder of level) yield* this.scan(folder)
    }
  }

  /** Watches the folder again, and compares all that it holds or held. */
  private *scan(folder: Folder): Work<void> {
    yield
    if (!this.folders.has(folder)) return
    const isWatched = this.events.watch(folder)
    const names = new Set(folder.entries.keys())
    // Packages are many and seldom change. While they are watched, their names are enough, at a tenth of the cost.
    const namesAreEnough = folder.installed && isWatched
    for (const entry of entriesOf(folder.path)) {
      if (namesAreEnough && entry.isFile() && !names.has(entry.name)) this.addFile(folder, entry.name)
      else names.add(entry.name)
    }
    yield* this.compareAll(folder, names)
  }

  private *compareAll(folder: Folder, names: Iterable<string>): Work<void> {
    for (const name of names) {
      if (!this.folders.has(folder)) return
      if (!isSkipped(name)) this.compare(folder, name)
      yield
    }
  }

  private compare(folder: Folder, name: string): void {
    const path = pathIn(folder, name)
    const own = lstatOf(path)
    const isLink = own?.isSymbolicLink() === true
    const stats = isLink ? statOf(path) : own
    const isHardLinked = own?.isFile() === true && own.nlink > 1
    this.setLinked(folder, name, !folder.installed && (isLink || isHardLinked))

    const known = folder.entries.get(name)
    if (stats?.isFile() && typeof known === "number") {
      const changed = this.updateFile(folder, name, known, stats)
      const target = changed && isLink && realPathOf(path)
      if (target) this.emit({ path: target, kind: "changed", installed: folder.installed })
      if (changed && isHardLinked && !folder.installed) this.sawHardLinkChange = true
      return
    }
    if (stats?.isDirectory() && typeof known === "object" && isSameFolder(known, stats, isLink)) return
    if (known !== undefined) this.removeEntry(folder, name, known)
    if (stats?.isFile()) this.addFile(folder, name, stats)
    else if (stats?.isDirectory()) this.addFolder(folder, name, stats, isLink)
  }

  /** True if the file has changed. */
  private updateFile(folder: Folder, name: string, before: Stamp, stats: Stats): boolean {
    const path = pathIn(folder, name)
    const stamp = fileStamp(stats)
    const contentDiffers = this.recent.differs(path, stats)
    const stampDiffers = before === NOT_STAMPED ? writtenSince(stats, folder.foundAt) : before !== stamp
    folder.entries.set(name, stamp)
    if (contentDiffers || stampDiffers) this.report(folder, name, "changed")
    return contentDiffers || stampDiffers
  }

  /** With no stats, the file is known by name only. */
  private addFile(folder: Folder, name: string, stats?: Stats): void {
    if (!this.countEntry()) return
    // This records the content of a file that is new enough to need it.
    if (stats) this.recent.differs(pathIn(folder, name), stats)
    folder.entries.set(name, stats ? fileStamp(stats) : NOT_STAMPED)
    this.report(folder, name, "created")
  }

  private addFolder(parent: Folder, name: string, stats: Stats, isLink: boolean): void {
    if (!this.countEntry()) return
    const path = pathIn(parent, name)
    const realPath = isLink || parent.realPath ? realPathOf(path) : undefined
    const installed = parent.installed || holdsPackages(name)
    const folder = makeFolder({ path, realPath, isLink, installed }, stats)
    parent.entries.set(name, folder)
    if (!isLink || this.claimLinkedFolder(folder)) this.enter(folder)
    this.report(parent, name, "created", isLink)
  }

  private enter(folder: Folder): void {
    this.folders.add(folder)
    this.newFolders[folder.installed ? "installed" : "own"].push(folder)
  }

  private removeEntry(folder: Folder, name: string, entry: Folder | Stamp): void {
    folder.entries.delete(name)
    this.entryCount--
    if (typeof entry === "object") this.removeFolder(entry)
    else this.recent.forget(pathIn(folder, name))
    this.report(folder, name, "deleted", typeof entry === "object" && entry.isLink)
  }

  private removeFolder(folder: Folder): void {
    if (!this.folders.delete(folder)) return
    this.links.delete(folder)
    this.linkedFolders.delete(folder.stamp)
    this.events.forget(folder)
    this.removedFolders.push(folder)
  }

  private setLinked(folder: Folder, name: string, isLinked: boolean): void {
    const names = this.links.get(folder)
    if (isLinked) this.links.set(folder, (names ?? new Set<string>()).add(name))
    else if (names?.delete(name) && names.size === 0) this.links.delete(folder)
  }

  /** Counts one more entry. False if the tree is full. */
  private countEntry(): boolean {
    const hasRoom = this.entryCount < this.maxEntries
    if (hasRoom) this.entryCount++
    else this.isFull = true
    return hasRoom
  }

  /** Whether to enter a linked folder: only once, and only if it lies outside the tree. */
  private claimLinkedFolder({ realPath, stamp }: Folder): boolean {
    if (!realPath || isWithin(this.root, realPath) || isWithin(realPath, this.root)) return false
    if (this.linkedFolders.has(stamp)) return false
    this.linkedFolders.add(stamp)
    return true
  }

  /** A file behind a link is reported under both of its paths, since a compiler may know it by either. */
  private report(folder: Folder, name: string, kind: FileChange["kind"], isFolderLink = false): void {
    const { realPath, installed } = folder
    this.emit({ path: pathIn(folder, name), kind, installed, isFolderLink })
    if (realPath) this.emit({ path: join(realPath, name), kind, installed, isFolderLink })
  }

  private emit(change: FileChange): void {
    for (const listener of this.listeners) listener(change)
  }
}
