/** Which server, in which root, answers for a file, and in which folder changes are followed for it. */
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { handles } from "../../domain/lsp/files.ts"
import { isWithin } from "../../domain/path/within.ts"
import { entriesOf, statOf } from "../../platform/stat.ts"
import type { RootFiles, ServerRoot } from "../../services/lsp.ts"
import type { LanguageServerConfig } from "../../services/settings.ts"
import { kindOfServer } from "./adapters/index.ts"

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

/** Groups files by the process that answers for them. */
export const groupByRoot = (
  server: LanguageServerConfig,
  workdir: string,
  paths: ReadonlyArray<string>,
): Array<RootFiles> => {
  const kind = kindOfServer(server)
  const rootOf = rootFinder(server, workdir)
  const toolchainFileOf = nearest((folder) => kind.toolchainFileIn?.(folder, isWithin(workdir, folder)))
  const groups = new Map<string, { root: ServerRoot; paths: Array<string> }>()
  for (const path of paths) {
    if (!handles(server, path)) continue
    const folder = dirname(path)
    const place = { folder: rootOf(folder), toolchainFile: toolchainFileOf(folder) }
    const key = [server.name, place.folder, place.toolchainFile].join("\0")
    const group = groups.get(key) ?? { root: { key, server, sample: path, ...place }, paths: [] }
    group.paths.push(path)
    groups.set(key, group)
  }
  return [...groups.values()]
}

/** A repository of the home folder, or of one above it, holds settings and is no project. */
const repositoryOf = (folder: string): string | undefined => {
  if (isWithin(folder, homedir())) return undefined
  return statOf(join(folder, ".git")) ? folder : repositoryOf(dirname(folder))
}

/**
 * The folder whose changes can alter an answer about `folder`. Projects in one workspace import from each other, and so
 * do those in one repository, of which the workspace may be only a part.
 */
export const followedFolder = (workdir: string, folder: string): string => {
  const start = isWithin(workdir, folder) ? workdir : folder
  return repositoryOf(start) ?? start
}
