/** What the watcher needs to know of the file system. Calls are synchronous: a scan makes very many, each of microseconds. */
import { createHash } from "node:crypto"
import { readFileSync, type Stats, statfsSync } from "node:fs"
import { attempt } from "../../platform/stat.ts"
import { limits } from "./limits.ts"

export interface Stamp {
  readonly stat: string
  /** Of a file so new that another write could leave its timestamps as they are. */
  readonly hash?: string | undefined
}

const hashOf = (path: string, { size }: Stats): string | undefined =>
  size > limits.sourceBytes ? undefined : attempt(() => createHash("sha1").update(readFileSync(path)).digest("base64"))

/** The file's stamp, and whether it differs from the one before. */
export const restamp = (path: string, stats: Stats, before?: Stamp): Stamp & { readonly differs: boolean } => {
  const stat = `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`
  const tickMs = stats.ctimeMs % 1000 === 0 ? 2000 : 20
  const recent = Date.now() - stats.ctimeMs <= tickMs
  const hash = recent || before?.hash ? hashOf(path, stats) : undefined
  const differs = stat !== before?.stat || (before.hash !== undefined && before.hash !== hash)
  return { stat, hash: recent ? hash : undefined, differs }
}

/**
 * ext, XFS, Btrfs, tmpfs, overlay, ZFS, F2FS and bcachefs. Elsewhere, another machine may write unannounced. The kernel
 * is asked for each folder: the mount table of `inline-io.ts` knows neither links nor later mounts.
 */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e]

/** Whether every change in the folder has queued an event by the time that the write returns. Only inotify promises it. */
export const announcesChanges = (folder: string): boolean =>
  process.platform === "linux" && LOCAL_FILE_SYSTEMS.includes(attempt(() => statfsSync(folder).type) ?? 0)

/** A number of events that cannot have filled the kernel's queue. */
export const safeEventCount = (): number =>
  Math.min(4096, (attempt(() => Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"))) ?? 0) / 4)
