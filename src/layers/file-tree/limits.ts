/** The bounds on what the file tree takes of memory and of the kernel's watches. */

export interface TreeLimits {
  /** Files and folders that one tree holds. Changes beyond them go unseen, and a warning says so. */
  readonly entries: number
  /** The most inotify watches to take. Each costs about 2 KiB in the kernel and here. */
  readonly watches: number
  /** Names that events have pointed to and that wait for a look. Past this, the whole tree is compared. */
  readonly pendingNames: number
}

export const TREE_LIMITS: TreeLimits = { entries: 1_000_000, watches: 65_536, pendingNames: 100_000 }
