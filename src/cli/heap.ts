import { setFlagsFromString } from "node:v8"

/**
 * V8 sizes its heap for a machine that it has to itself, and lets a busy server grow to several times what it holds.
 * A sidecar's memory is limited, and the cost of each spawn rises with it.
 */
export const keepHeapSmall = (): void =>
  setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=100 --no-parallel-scavenge")
