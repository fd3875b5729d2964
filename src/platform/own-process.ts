/** This program's own process: how to start another like it, and who started this one. */
import { readlinkSync } from "node:fs"
import type * as Effect from "effect/Effect"
import { parentOf, pollUntil } from "./process-tree.ts"
import { attempt } from "./stat.ts"

const POLL_MS = 1000

/** The words that start this program. */
export const ownCommand = (): ReadonlyArray<string> =>
  process.getBuiltinModule("node:sea").isSea() ? [process.execPath] : [process.execPath, ...process.argv.slice(1, 2)]

const inputOf = (pid: number): string | undefined => attempt(() => readlinkSync(`/proc/${pid}/fd/0`))

/** The parent and, while that is a wrapper that passed its own input on, as `npx` does, its parent too. */
const wrappersAndClient = (): ReadonlyArray<number> => {
  const input = inputOf(process.pid)
  const chain = [process.ppid]
  for (let pid = process.ppid; input !== undefined && inputOf(pid) === input; chain.push(pid)) pid = parentOf(pid)
  return chain
}

/**
 * Waits for the death of the client that started this process, which does not close the input if another process holds
 * it too. The child of a process that dies gets a new parent. Node has no event for that, so this polls.
 */
export const awaitClientDeath = (): Effect.Effect<unknown> => {
  const [parent, ...above] = wrappersAndClient()
  const isOrphaned = (): boolean => {
    let pid = process.ppid
    if (pid !== parent) return true
    for (const expected of above) {
      pid = parentOf(pid)
      // A failed read, as when descriptors have run out, says nothing.
      if (pid !== expected) return !Number.isNaN(pid)
    }
    return false
  }
  return pollUntil(isOrphaned, POLL_MS, Infinity)
}
