/** The place where a search starts. */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { plainReason } from "../../domain/errors/errno.ts"
import { readablePath, statOrFail } from "../../platform/quick-reads.ts"
import { Workspace } from "../../services/files.ts"
import { type Area, Unsearchable } from "../../services/search.ts"
import type { IndexCache } from "./ignore/repository.ts"
import { type RuleAtRoot, ruleAt } from "./ignore/rule.ts"

export interface Root {
  /** As the caller gave it. Results are joined to this. */
  readonly path: string
  readonly real: string
  readonly isFolder: boolean
  readonly size: number
  /** Absent: nothing is ignored. */
  readonly rule: RuleAtRoot | undefined
}

export const openRoot = (area: Area, indexes: IndexCache): Effect.Effect<Root, Unsearchable, Workspace> =>
  Effect.flatMap(Workspace, (workspace) =>
    Effect.tryPromise({
      try: async () => {
        const real = await readablePath(area.path)
        const info = await statOrFail(real)
        const isFolder = info.isDirectory()
        if (!isFolder && !info.isFile()) throw new Error("it is a FIFO, socket or device, not a file or a folder")
        const rule = isFolder && !area.includeIgnored ? await ruleAt(real, workspace.root, indexes) : undefined
        return { path: area.path, real, isFolder, size: info.size, rule }
      },
      catch: (cause) =>
        new Unsearchable({ path: workspace.display(area.path), reason: plainReason((cause as Error).message), cause }),
    }),
  )

/** A real path below the root, spelled as the caller spelled the root. Any other path stays as it is. */
export const asGiven = (root: Root, real: string): string => {
  if (root.path === root.real) return real
  if (real === root.real) return root.path
  return real.startsWith(join(root.real, "/")) ? join(root.path, real.slice(root.real.length)) : real
}
