/** Where a workspace's data lies. */
import { hash } from "node:crypto"
import { homedir, tmpdir } from "node:os"
import { basename, isAbsolute, join } from "node:path"
import * as Effect from "effect/Effect"
import { makeOwnFolder, openDataRoot } from "../../platform/data-root.ts"
import { DataFolderFailed } from "../../services/data-folder.ts"
import type { SidecarSettings } from "../../services/settings.ts"

/** The name helps a person to find the folder, and the hash tells apart workspaces of one name. */
const nameFor = (workdir: string): string => {
  const name = basename(workdir)
    .replace(/[^\w-]/g, "_")
    .slice(0, 40)
  return `${name}-${hash("sha256", workdir).slice(0, 16)}`
}

export const ROOT_NAME = /-[\da-f]{16}$/

const stateFolder = ({ XDG_STATE_HOME = "", HOME }: SidecarSettings["env"]): string =>
  isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(HOME || homedir(), ".local/state")

export const attemptIn = <A>(path: string, action: () => A): Effect.Effect<A, DataFolderFailed> =>
  Effect.try({ try: action, catch: (cause) => new DataFolderFailed({ path, cause }) })

/** A folder that was chosen must work. In place of the default, one in the temporary folder will do. */
export const openRoot = ({ dataDir, workdir, env }: SidecarSettings): Effect.Effect<string, DataFolderFailed> => {
  const openIn = (base: string): Effect.Effect<string, DataFolderFailed> =>
    attemptIn(base, () => openDataRoot(join(base, nameFor(workdir))))
  if (dataDir !== undefined) return openIn(dataDir)

  const temporary = join(tmpdir(), `bezalel-state-${process.geteuid?.()}`)
  return Effect.catchAll(openIn(join(stateFolder(env), "bezalel")), (error) =>
    Effect.logWarning(`${error.message}. Using ${temporary}; set --data-dir for a place that lasts.`).pipe(
      Effect.zipRight(attemptIn(temporary, () => makeOwnFolder(temporary))),
      Effect.zipRight(openIn(temporary)),
    ),
  )
}
