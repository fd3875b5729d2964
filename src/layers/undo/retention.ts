/** How much of the history is kept. */
import type { FileState, PathChange, Step } from "../../domain/undo/steps.ts"
import type { UndoLimits } from "./limits.ts"

/** A drop costs a pass over all copies, so it goes well below the limit that was passed. */
const KEPT_SHARE = 0.75
const BLOCK_BYTES = 4096

/** The content that these changes replaced. */
export const filesBefore = (changes: ReadonlyArray<PathChange>): Array<FileState> =>
  changes.flatMap(({ before }) => (before.kind === "file" ? [before] : []))

const sizes = new WeakMap<Step, number>()

/** At most what dropping the step frees. */
export const bytesOf = (step: Step): number => {
  const bytes = sizes.get(step) ?? filesBefore(step.changes).reduce((sum, { size }) => sum + size + BLOCK_BYTES, 0)
  sizes.set(step, bytes)
  return bytes
}

/** The newest step always fits. */
const countThatFit = (steps: ReadonlyArray<Step>, limits: UndoLimits, now: number, share: number): number => {
  let [count, changes, bytes] = [0, 0, 0]
  for (const step of steps.toReversed()) {
    changes += step.changes.length
    bytes += bytesOf(step)
    const isTooMuch =
      count >= limits.steps * share || changes > limits.changes * share || bytes > limits.historyBytes * share
    if (count > 0 && (isTooMuch || now - step.time > limits.ageMs * share)) break
    count++
  }
  return count
}

/** How many of the oldest steps must go. */
export const excessSteps = (steps: ReadonlyArray<Step>, limits: UndoLimits, now: number): number =>
  countThatFit(steps, limits, now, 1) === steps.length ? 0 : steps.length - countThatFit(steps, limits, now, KEPT_SHARE)
