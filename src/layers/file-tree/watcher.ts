/**
 * Tells what changed in a tree since the last look. Events only say where to look; what is reported comes from comparing
 * the disk with what we knew. Folders that give no events, and everything after a flood of them, are scanned.
 */
import { type FSWatcher, lstatSync, readdirSync, realpathSync, type Stats, watch } from "node:fs"
import { basename, join } from "node:path"
import { setImmediate as turn } from "node:timers/promises"
import { isWithin } from "../../domain/path/within.ts"
import { attempt, statOf } from "../../platform/stat.ts"
import { announcesChanges, restamp, type Stamp, safeEventCount } from "./disk.ts"
import { limits } from "./limits.ts"

export interface Change {
  readonly path: string
  readonly kind: "created" | "changed" | "deleted"
  /** It lies among installed packages. */
  readonly installed: boolean
}

interface Folder {
  readonly path: string
  readonly identity: string
  readonly installed: boolean
  readonly files: Map<string, Stamp>
  readonly folders: Map<string, Folder>
  /** Names that can change with no event in this folder: symbolic links, and files with several hard links. */
  readonly links: Set<string>
  watcher?: FSWatcher | undefined
}

const SKIPPED = /^(\.(git|hg|svn|jj|cache|vite|vite-temp|tox|\w+_cache)|__pycache__)$/
const INSTALLED = /^(node_modules|site-packages|dist-packages)$/

/**
 * Node hides the kernel's overflow notice, but a queue that overflowed first delivers all that it held. The queue is one
 * for the process, so the count is too.
 */
let eventsSeen = 0

const identityOf = (stats: Stats): string => `${stats.dev} ${stats.ino} ${stats.birthtimeMs}`

export class TreeWatcher {
  readonly listeners = new Set<(change: Change) => void>()
  /** The tree is too large, and changes in a part of it go unseen. */
  truncated = false
  private readonly base: string
  private readonly all = new Set<Folder>()
  /** Folders without events, or with links. */
  private readonly polled = new Set<Folder>()
  private readonly linked = new Set<string>()
  private readonly safeEvents = safeEventCount()
  private top: Folder | undefined
  private suspects = new Map<Folder, Set<string>>()
  private unread: Array<Folder> = []
  private eventsHandled = eventsSeen
  private entries = 0
  private installedFolders = 0
  private sliceEnd = 0
  private closed = false
  private looking: Promise<void> = Promise.resolve()

  constructor(base: string) {
    this.base = base
  }

  /** Tells the listeners of every change that was made before this call. */
  look(): Promise<void> {
    const next = (): Promise<void> => this.catchUp()
    this.looking = this.looking.then(next, next)
    return this.looking
  }

  close(): void {
    this.closed = true
    for (const folder of this.all) folder.watcher?.close()
    this.all.clear()
  }

  private async catchUp(): Promise<void> {
    // Between two turns lies a whole poll phase, in which Node reads the kernel's queue to its end.
    await turn()
    await turn()
    if (this.closed) return
    const flooded = eventsSeen - this.eventsHandled > this.safeEvents
    const suspects = this.suspects
    this.eventsHandled = eventsSeen
    this.suspects = new Map()
    this.sliceEnd = performance.now() + limits.sliceMs

    const stats = statOf(this.base)
    const first = this.entries === 0 && !this.top
    if (this.top && this.top.identity !== (stats && identityOf(stats))) this.forget(this.top)
    if (stats && !(this.top && this.all.has(this.top))) this.top = this.enter(this.base, stats, false)

    for (const folder of [...(flooded ? this.all : this.polled)]) {
      if (flooded && this.all.has(folder)) this.attach(folder)
      if (flooded || !folder.watcher) await this.scan(folder, true)
      else await this.examineAll(folder, [...folder.links], true)
    }
    for (const [folder, names] of suspects) {
      // A folder's own removal comes under its own name. One made in its place can have the same inode, but not its watch.
      if (names.has(basename(folder.path)) && this.all.has(folder)) {
        this.attach(folder)
        this.unread.push(folder)
      }
      await this.examineAll(folder, names, true)
    }
    while (this.unread.length > 0) for (const folder of this.unread.splice(0)) await this.scan(folder, !first)
  }

  private tell(path: string, kind: Change["kind"], installed: boolean): void {
    for (const listener of this.listeners) listener({ path, kind, installed })
  }

  /** Watches before anything is read, so that no change falls between the two. */
  private enter(path: string, stats: Stats, installed: boolean): Folder {
    const identity = identityOf(stats)
    const folder: Folder = { path, identity, installed, files: new Map(), folders: new Map(), links: new Set() }
    this.all.add(folder)
    this.unread.push(folder)
    if (installed) this.installedFolders++
    this.attach(folder)
    return folder
  }

  private attach(folder: Folder): void {
    const { path, watcher: previous } = folder
    const fallBack = (): void => {
      folder.watcher?.close()
      folder.watcher = undefined
      if (this.all.has(folder)) this.polled.add(folder)
    }
    const note = (_: string, name: string | null): void => {
      eventsSeen++
      if (name === null) fallBack()
      else if (eventsSeen - this.eventsHandled <= this.safeEvents) {
        this.suspects.set(folder, (this.suspects.get(folder) ?? new Set<string>()).add(name))
      }
    }
    folder.watcher = announcesChanges(path) ? attempt(() => watch(path, { persistent: false }, note)) : undefined
    previous?.close()
    if (folder.watcher) folder.watcher.on("error", fallBack)
    else fallBack()
  }

  private forget(folder: Folder): void {
    if (!this.all.delete(folder)) return
    folder.watcher?.close()
    this.polled.delete(folder)
    this.linked.delete(folder.identity)
    this.entries -= folder.files.size + folder.folders.size
    if (folder.installed) this.installedFolders--
    for (const name of folder.files.keys()) this.tell(join(folder.path, name), "deleted", folder.installed)
    for (const child of folder.folders.values()) this.forget(child)
    this.tell(folder.path, "deleted", folder.installed)
  }

  private scan(folder: Folder, announce: boolean): Promise<void> {
    const present = attempt(() => readdirSync(folder.path)) ?? []
    return this.examineAll(folder, new Set([...present, ...folder.files.keys(), ...folder.folders.keys()]), announce)
  }

  private async examineAll(folder: Folder, names: Iterable<string>, announce: boolean): Promise<void> {
    for (const name of names) {
      if (performance.now() > this.sliceEnd) {
        await turn()
        this.sliceEnd = performance.now() + limits.sliceMs
      }
      if (!this.all.has(folder)) return
      if (SKIPPED.test(name)) continue
      const before = folder.files.size + folder.folders.size
      this.examine(folder, name, announce)
      this.entries += folder.files.size + folder.folders.size - before
    }
  }

  private examine(folder: Folder, name: string, announce: boolean): void {
    const path = join(folder.path, name)
    const own = attempt(() => lstatSync(path, { throwIfNoEntry: false }))
    const isLink = own?.isSymbolicLink() ?? false
    const stats = isLink ? statOf(path) : own
    const stamp = folder.files.get(name)
    const child = folder.folders.get(name)

    if (!folder.installed && (isLink || (own?.isFile() && own.nlink > 1))) {
      folder.links.add(name)
      this.polled.add(folder)
    } else folder.links.delete(name)

    if (child && (!stats?.isDirectory() || identityOf(stats) !== child.identity)) {
      folder.folders.delete(name)
      this.forget(child)
    }
    if (stamp && !stats?.isFile()) {
      folder.files.delete(name)
      this.tell(path, "deleted", folder.installed)
    }
    if (!stats || folder.folders.has(name)) return
    if (!stamp && this.entries >= limits.watchedEntries) {
      this.truncated = true
    } else if (stats.isFile()) {
      const next = restamp(path, stats, stamp)
      folder.files.set(name, next)
      if (announce && next.differs) this.tell(path, stamp ? "changed" : "created", folder.installed)
    } else if (stats.isDirectory()) {
      const installed = folder.installed || INSTALLED.test(name)
      // The first levels of a package folder are always watched: that is where an install shows.
      const spent = folder.installed && this.installedFolders >= limits.dependencyFolders
      if (spent && !INSTALLED.test(basename(folder.path))) return
      if (isLink && !this.claimLink(path, stats)) return
      folder.folders.set(name, this.enter(path, stats, installed))
      if (announce) this.tell(path, "created", installed)
    }
  }

  /** A linked folder is followed once, and only where it leads out of the tree. */
  private claimLink(path: string, stats: Stats): boolean {
    const target = attempt(() => realpathSync.native(path))
    if (!target || isWithin(this.base, target) || isWithin(target, this.base)) return false
    return !this.linked.has(identityOf(stats)) && Boolean(this.linked.add(identityOf(stats)))
  }
}
