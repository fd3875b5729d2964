/** Chooses the folder in which the file tree follows changes for a server. */
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { isWithin } from "../../domain/path/within.ts"
import { statOf } from "../../platform/stat.ts"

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
