/** The bounds on what undo takes of time, memory and disk. docs/undo.md states them. */
import { MAX_FILE_BYTES } from "../../services/files.ts"

export interface UndoLimits {
  readonly fileBytes: number
  /** Files and folders that are covered, and the size of their content. */
  readonly entries: number
  readonly treeBytes: number
  /** Past any of these three, the oldest steps are dropped. */
  readonly steps: number
  readonly changes: number
  readonly historyBytes: number
  readonly ageMs: number
  /** How long a call waits for the record. */
  readonly waitMs: number
  /** A repository with a smaller index is copied before the first call, and nothing is borrowed from it. */
  readonly borrowFromIndexBytes: number
}

export const UNDO_LIMITS: UndoLimits = {
  fileBytes: MAX_FILE_BYTES,
  entries: 200_000,
  treeBytes: 2 ** 30,
  steps: 1000,
  changes: 200_000,
  historyBytes: 2 ** 30,
  ageMs: 7 * 24 * 3600_000,
  waitMs: 15_000,
  // About 2,000 files.
  borrowFromIndexBytes: 200_000,
}
