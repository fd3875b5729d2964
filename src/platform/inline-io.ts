/**
 * Decides when a small file operation may run on the main thread. On a local disk it takes a few microseconds, and a
 * trip to the thread pool ten times that; on a network mount it could block every other call.
 */
import { readFileSync, type Stats, statSync } from "node:fs"
import { stat } from "node:fs/promises"

/** Reads and writes up to this size are small. */
export const INLINE_BYTES: number = 256 * 1024
/** A change to a thousand files goes back to the thread pool this often, which lets other calls in. */
const TURN_MS = 3

const LOCAL = /^(ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|overlay|tmpfs|rootfs)$/

/** From the kernel's mount table, a test of whether an absolute path lies on a local file system. */
export const localPaths = (table: string): ((path: string) => boolean) => {
  const mounts = table
    .split("\n")
    .map((line) => line.split(" "))
    .map(([, point = "", type = ""]) => ({
      prefix: point
        .replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)))
        .replace(/\/?$/, "/"),
      local: LOCAL.test(type),
      valid: type !== "",
    }))
    .filter(({ valid }) => valid)
    // The deepest mount counts, and of two at one place the later.
    .reverse()
    .sort((a, b) => b.prefix.length - a.prefix.length)
  return (path) => {
    const inside = `${path}/`
    return mounts.find(({ prefix }) => inside.startsWith(prefix))?.local ?? false
  }
}

const mountTable = (): string => {
  try {
    return readFileSync("/proc/self/mounts", "utf8")
  } catch {
    return ""
  }
}

let isLocal: ReturnType<typeof localPaths> | undefined
let turnEnds: number | undefined

export const mayRunInline = (path: string): boolean => {
  if (turnEnds === undefined) {
    turnEnds = performance.now() + TURN_MS
    setImmediate(() => {
      turnEnds = undefined
    })
  }
  isLocal ??= localPaths(mountTable())
  return performance.now() < turnEnds && isLocal(path)
}

/** One of Node's file functions, in whichever of its two forms suits the path. */
export const inlineOr = async <A>(path: string, inline: () => A, pooled: () => Promise<A>): Promise<A> =>
  mayRunInline(path) ? inline() : pooled()

/** `undefined` if nothing is there, or it cannot be reached. */
export const statOrNothing = (path: string): Promise<Stats | undefined> =>
  inlineOr(
    path,
    () => statSync(path, { throwIfNoEntry: false }),
    () => stat(path),
  ).catch(() => undefined)
