import { readFileSync } from "node:fs"

/** How many file descriptors this process may hold. Infinity where the system does not say. */
export const openFileLimit = (): number => {
  try {
    return Number(/open files +(\d+)/.exec(readFileSync("/proc/self/limits", "utf8"))?.[1] ?? Infinity)
  } catch {
    return Infinity
  }
}
