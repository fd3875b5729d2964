/** Which server, in which root, answers for a file. */
import { readdirSync } from "node:fs"
import { dirname, join } from "node:path"
import { attempt, statOf } from "../../platform/stat.ts"
import type { LanguageServerConfig } from "../../services/settings.ts"
import { handles } from "./catalog.ts"
import type { Deadline, Pool, Site } from "./pool.ts"

/** What one call works with. */
export interface Job {
  readonly pool: Pool
  readonly deadline: Deadline
  readonly servers: ReadonlyArray<LanguageServerConfig>
  readonly workdir: string
  /** The file or folder that the call is about. */
  readonly path: string
  readonly isFolder: boolean
}

const holds = (folder: string, marker: string): boolean =>
  marker.startsWith("*")
    ? (attempt(() => readdirSync(folder)) ?? []).some((name) => name.endsWith(marker.slice(1)))
    : statOf(join(folder, marker)) !== undefined

/**
 * Groups files by server and root. A root is the nearest folder with one of the server's markers, and never lies above
 * the workspace. With no marker it is the workspace, or for a file outside, the file's own folder.
 */
export const bySite = (
  { servers, workdir }: Pick<Job, "servers" | "workdir">,
  paths: Iterable<string>,
): ReadonlyArray<{ readonly site: Site; readonly paths: ReadonlyArray<string> }> =>
  servers.flatMap((server) => {
    const marked = new Map<string, string | undefined>()
    const markedAbove = (folder: string): string | undefined => {
      if (!marked.has(folder)) {
        const here = folder === workdir || server.root_markers?.some((marker) => holds(folder, marker))
        marked.set(folder, here ? folder : dirname(folder) === folder ? undefined : markedAbove(dirname(folder)))
      }
      return marked.get(folder)
    }
    const groups = new Map<string, Array<string>>()
    for (const path of paths) {
      if (!handles(server, path)) continue
      const root = markedAbove(dirname(path)) ?? dirname(path)
      const group = groups.get(root) ?? []
      group.push(path)
      groups.set(root, group)
    }
    return [...groups].map(([root, files]) => ({ site: { server, root }, paths: files }))
  })
