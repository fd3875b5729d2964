/** Synchronous looks at the disk, for code that makes very many. Each takes microseconds on a local disk. */
import { type Stats, statSync } from "node:fs"

/** Undefined if the action throws. */
export const attempt = <A>(action: () => A): A | undefined => {
  try {
    return action()
  } catch {
    return undefined
  }
}

/** Follows links. Undefined if nothing is there, or it cannot be reached. */
export const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }))
