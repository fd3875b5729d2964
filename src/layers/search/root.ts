/** The place where a search starts. */
import { accessSync, realpathSync, statSync } from "node:fs"
import { access, constants, realpath, stat } from "node:fs/promises"
import * as Effect from "effect/Effect"
import { type Area, Unsearchable } from "../../services/search.ts"
import { Workspace } from "../../services/workspace.ts"
import { plainReason } from "../../text/errno.ts"
import { inlineOr } from "../inline-io.ts"
import { type RuleAtRoot, ruleAt } from "./ignore.ts"

export interface Root {
  /** As the caller gave it. Results are joined to this. */
  readonly path: string
  readonly real: string
  readonly isFolder: boolean
  /** Absent: nothing is ignored. */
  readonly rule: RuleAtRoot | undefined
}

export const openRoot = ({ path, includeIgnored }: Area): Effect.Effect<Root, Unsearchable, Workspace> =>
  Effect.flatMap(Workspace, (workspace) =>
    Effect.tryPromise({
      try: async () => {
        const [real, info] = await inlineOr(
          path,
          () => [realpathSync.native(path), statSync(path), accessSync(path, constants.R_OK)] as const,
          () => Promise.all([realpath(path), stat(path), access(path, constants.R_OK)]),
        )
        const isFolder = info.isDirectory()
        if (!isFolder && !info.isFile()) throw new Error("it is a FIFO, socket or device, not a file or a folder")
        const rule = isFolder && !includeIgnored ? await ruleAt(real, workspace.root) : undefined
        return { path, real, isFolder, rule }
      },
      catch: (error) =>
        new Unsearchable({ path: workspace.display(path), reason: plainReason((error as Error).message) }),
    }),
  )
