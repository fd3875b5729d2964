/** Which server, in which root, answers for a file. */
import { dirname, join } from "node:path"
import { isWithin } from "../../domain/path/within.ts"
import { entriesOf, statOf } from "../../platform/stat.ts"
import type { LanguageServerConfig } from "../../services/settings.ts"
import { kindOfServer } from "./adapters/index.ts"
import { handles } from "./config.ts"
import type { Deadline, Pool } from "./pool.ts"

/** What one process serves. */
export interface Site {
  readonly server: LanguageServerConfig
  readonly root: string
  /** What says how these files are built or run, such as compile commands. Each has a process of its own. */
  readonly toolchainFile?: string | undefined
}

export const keyOfSite = ({ server, root, toolchainFile }: Site): string =>
  [server.name, root, toolchainFile].join("\0")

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
    ? entriesOf(folder).some(({ name }) => name.endsWith(marker.slice(1)))
    : statOf(join(folder, marker)) !== undefined

type Lookup = (folder: string) => string | undefined

/** Gives the first answer for a folder or one above it. Each folder is looked at once. */
const nearest = (lookIn: Lookup): Lookup => {
  const known = new Map<string, string | undefined>()
  const lookUp: Lookup = (folder) => {
    if (!known.has(folder)) {
      const parent = dirname(folder)
      known.set(folder, lookIn(folder) ?? (parent === folder ? undefined : lookUp(parent)))
    }
    return known.get(folder)
  }
  return lookUp
}

/**
 * A root is the nearest folder with one of the server's markers, and never lies above the workspace. With no marker it is
 * the workspace, or for a file outside, the file's own folder.
 */
const rootFinder = (server: LanguageServerConfig, workdir: string): ((folder: string) => string) => {
  const isMarked = (folder: string): boolean => (server.root_markers ?? []).some((marker) => holds(folder, marker))
  const markedAbove = nearest((folder) => (folder === workdir || isMarked(folder) ? folder : undefined))
  const { fallbackRootMarker } = kindOfServer(server)
  const needsFallback = fallbackRootMarker !== undefined && !isMarked(workdir)
  const outermostFallback: Lookup = nearest((folder) => {
    if (!needsFallback || !isWithin(workdir, folder)) return undefined
    const outer = folder === workdir ? undefined : outermostFallback(dirname(folder))
    return outer ?? (holds(folder, fallbackRootMarker) ? folder : undefined)
  })
  return (folder) => {
    const root = markedAbove(folder) ?? folder
    return root === workdir ? (outermostFallback(folder) ?? root) : root
  }
}

export interface SiteFiles {
  readonly site: Site
  readonly paths: ReadonlyArray<string>
}

const groupFor = (server: LanguageServerConfig, workdir: string, paths: ReadonlyArray<string>): Array<SiteFiles> => {
  const kind = kindOfServer(server)
  const rootOf = rootFinder(server, workdir)
  const toolchainFileOf = nearest((folder) => kind.toolchainFileIn(folder, isWithin(workdir, folder)))
  const groups = new Map<string, { site: Site; paths: Array<string> }>()
  for (const path of paths) {
    if (!handles(server, path)) continue
    const folder = dirname(path)
    const site = { server, root: rootOf(folder), toolchainFile: toolchainFileOf(folder) }
    const key = keyOfSite(site)
    const group = groups.get(key) ?? { site, paths: [] }
    group.paths.push(path)
    groups.set(key, group)
  }
  return [...groups.values()]
}

/** Groups files by the process that answers for them. */
export const bySite = (
  { servers, workdir }: Pick<Job, "servers" | "workdir">,
  paths: Iterable<string>,
): ReadonlyArray<SiteFiles> => {
  const all = [...paths]
  return servers.flatMap((server) => groupFor(server, workdir, all))
}
