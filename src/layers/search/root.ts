/** The place where a search starts. */
import { join } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { reasonOf } from "../../domain/errors/errno.ts"
import { Workspace } from "../../services/files.ts"
import { type Area, NotAFolder, Unsearchable } from "../../services/search.ts"
import { NOTHING_IGNORED, type Rule, ruleAt } from "./ignore/rule.ts"
import type { Step } from "./needs.ts"
import { readablePath } from "./reads.ts"

export interface Root {
  /** As the caller gave it. Results are joined to this. */
  readonly path: string
  readonly real: string
  readonly isFolder: boolean
  readonly size: number
  readonly rule: Rule
}

export const openRoot = Effect.fnUntraced(function* ({ path, includeIgnored }: Area): Step<Root, Unsearchable> {
  const shown = (yield* Workspace).display(path)
  const unsearchable = (cause: PlatformError) => new Unsearchable({ path: shown, reason: reasonOf(cause), cause })
  const real = yield* Effect.mapError(readablePath(path), unsearchable)
  const { type, size } = yield* Effect.mapError((yield* FileSystem).stat(real), unsearchable)
  const isFolder = type === "Directory"
  if (!isFolder && type !== "File") {
    return yield* new Unsearchable({ path: shown, reason: "it is a FIFO, socket or device, not a file or a folder" })
  }
  const rule = isFolder && !includeIgnored ? yield* ruleAt(real) : NOTHING_IGNORED
  return { path, real, isFolder, size: Number(size), rule }
})

export const openRootFolder = Effect.fnUntraced(function* (area: Area): Step<Root, Unsearchable | NotAFolder> {
  const root = yield* openRoot(area)
  return root.isFolder ? root : yield* new NotAFolder({ path: (yield* Workspace).display(area.path) })
})

/** A real path below the root, spelled as the caller spelled the root. Any other path stays as it is. */
export const asGiven = (root: Root, real: string): string => {
  if (root.path === root.real) return real
  if (real === root.real) return root.path
  return real.startsWith(join(root.real, "/")) ? join(root.path, real.slice(root.real.length)) : real
}
