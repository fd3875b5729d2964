/** What a git repository tracks. Only its files are read: no program runs, and nothing is written. */
import { dirname, join, resolve } from "node:path"
import { setImmediate } from "node:timers/promises"
import { type Coverage, complete, leftOut } from "../../../domain/coverage/coverage.ts"
import { plainReason } from "../../../domain/errors/errno.ts"
import { type IndexFile, joinSplit, parseIndex } from "../../../domain/search/git-index.ts"
import { isSameStamp, isSettled, type Status, stampOf } from "../../../domain/search/stamp.ts"
import { TrackedPaths } from "../../../domain/search/tracked-paths.ts"
import { readSmallText, readWhole, statOrFail } from "../../../platform/quick-reads.ts"

const MAX_CACHED_INDEXES = 1000

export interface GitFolder {
  /** Holds the index. */
  readonly own: string
  /** Holds what all work trees share. It differs from `own` only in a linked work tree. */
  readonly common: string
}

export interface Repository {
  /** The top of the work tree. Ends in a slash. */
  readonly top: string
  readonly tracked: TrackedPaths
  /** Names the index, if it could not be read. */
  readonly coverage: Coverage
}

/** The tracked paths by index file, for as long as that file keeps its stamp. */
export type IndexCache = Map<string, { readonly stamp: Status; readonly tracked: Promise<TrackedPaths> }>

const NOTHING_TRACKED = new TrackedPaths([])

/** For a folder that holds `.git`. In a submodule or a linked work tree, that is a file which names the real place. */
export const gitFolderOf = async (top: string): Promise<GitFolder> => {
  const link = /^gitdir: (.*)/.exec(await readSmallText(join(top, ".git")))?.[1]
  if (link === undefined) return { own: join(top, ".git"), common: join(top, ".git") }
  const own = resolve(top, link)
  return { own, common: resolve(own, (await readSmallText(join(own, "commondir"))).trim()) }
}

export const isLinkedWorkTree = ({ own, common }: GitFolder): boolean => own !== common

const readIndexFile = async (path: string): Promise<IndexFile> => {
  if (!(await statOrFail(path)).isFile()) throw new Error("it is not a file")
  const work = parseIndex(await readWhole(path))
  for (;;) {
    const step = work.next()
    if (step.done) return step.value
    await setImmediate()
  }
}

const readTracked = async (path: string): Promise<TrackedPaths> => {
  const index = await readIndexFile(path)
  if (!index.shared) return new TrackedPaths(index.paths)
  const shared = await readIndexFile(join(dirname(path), index.shared.fileName))
  return new TrackedPaths(joinSplit(index, shared, index.shared))
}

const cachedTracked = async (path: string, cache: IndexCache): Promise<TrackedPaths> => {
  const now = Date.now()
  const status = await statOrFail(path).catch(async (error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error
    // A new repository has no index yet, but it has the folder.
    await statOrFail(dirname(path))
  })
  if (!status) return NOTHING_TRACKED
  const cached = cache.get(path)
  if (cached && isSameStamp(cached.stamp, status)) return cached.tracked
  const tracked = readTracked(path)
  if (cache.size >= MAX_CACHED_INDEXES) cache.clear()
  if (isSettled(status, now)) cache.set(path, { stamp: stampOf(status), tracked })
  // The next search tries again: the cause may pass.
  tracked.catch(() => cache.delete(path))
  return tracked
}

export const openRepository = async (folder: string, git: GitFolder, cache: IndexCache): Promise<Repository> => {
  const top = join(folder, "/")
  const index = join(git.own, "index")
  try {
    return { top, tracked: await cachedTracked(index, cache), coverage: complete }
  } catch (error) {
    const detail = `tracked files may be missed, so set include_ignored (${plainReason((error as Error).message)})`
    return { top, tracked: NOTHING_TRACKED, coverage: leftOut("unreadable", [index], detail) }
  }
}
