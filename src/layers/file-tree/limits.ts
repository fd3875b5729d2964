/** The bounds on what the file tree takes of memory and of the kernel's watches. */

export interface TreeLimits {
  /** Files and folders that one tree holds. Changes beyond them go unseen, and a warning says so. */
  readonly entries: number
  /** The most inotify watches to take. Each costs about 2 KiB in the kernel and here. */
  readonly watches: number
  /** The share of the user's inotify watches to take. The rest is for other programs, such as a dev server. */
  readonly watchShare: number
  /** Names that events have pointed to and that wait for a look. Past this, the whole tree is compared. */
  readonly pendingNames: number
  /** The largest file that is compared by content while its timestamps are too new to trust. */
  readonly hashedBytes: number
}

export const TREE_LIMITS: TreeLimits = {
  entries: 1_000_000,
  watches: 65_536,
  watchShare: 0.25,
  pendingNames: 100_000,
  hashedBytes: 8 * 2 ** 20,
}
