/** What a git repository tracks. Only its files are read: no program runs, and nothing is written. */
import { dirname, join, resolve } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { type Coverage, complete, leftOut } from "../../../domain/coverage/coverage.ts"
import { hasCode, reasonOf } from "../../../domain/errors/errno.ts"
import { toBytes } from "../../../domain/search/bytes.ts"
import { BadIndex, type IndexFile, joinSplit, parseIndex } from "../../../domain/search/git-index.ts"
import { type TrackedPaths, trackedPaths } from "../../../domain/search/tracked-paths.ts"
import { Disk } from "../../../platform/disk.ts"
import { runWork } from "../../../services/run-work.ts"
import type { RepositoryFiles } from "../../../services/search.ts"
import { SearchCache, type Step } from "../needs.ts"
import { textOf } from "../reads.ts"

export interface GitFolder {
  /** Holds the index. */
  readonly own: string
  /** Holds what all work trees share. It differs from `own` only in a linked work tree. */
  readonly common: string
}

export interface Repository extends RepositoryFiles {
  readonly tracked: TrackedPaths
  /** Names the index, if it could not be read. */
  readonly coverage: Coverage
}

const NOTHING_TRACKED = trackedPaths([])

/** For a folder that holds `.git`. In a submodule or a linked work tree, that is a file which names the real place. */
export const gitFolderOf = Effect.fnUntraced(function* (top: string): Step<GitFolder> {
  const dotGit = join(top, ".git")
  const link = /^gitdir: (.*)/.exec(yield* textOf(dotGit))?.[1]
  if (link === undefined) return { own: dotGit, common: dotGit }
  const own = resolve(top, link)
  const common = yield* textOf(join(own, "commondir"))
  return { own, common: resolve(own, common.trim()) }
})

const readIndex = Effect.fnUntraced(function* (path: string): Step<IndexFile, BadIndex | PlatformError> {
  const fs = yield* FileSystem
  if ((yield* fs.stat(path)).type !== "File") return yield* new BadIndex({ reason: "it is not a file" })
  const { buffer, byteOffset, length } = yield* fs.readFile(path)
  return yield* yield* runWork(parseIndex(Buffer.from(buffer, byteOffset, length)))
})

function* readTracked(path: string): Step<TrackedPaths, BadIndex | PlatformError> {
  const { paths, shared } = yield* readIndex(path)
  if (!shared) return trackedPaths(paths)
  const base = yield* readIndex(join(dirname(path), shared.fileName))
  return trackedPaths(yield* joinSplit(paths, base.paths, shared.deleted))
}

const cachedTracked = Effect.fnUntraced(function* (path: string): Step<TrackedPaths, BadIndex | PlatformError> {
  const stampedAt = Date.now()
  const status = yield* (yield* Disk).status(toBytes(path))
  if (!status) {
    const fs = yield* FileSystem
    // A new repository has no index yet, but it must have the folder.
    yield* Effect.catchIf(fs.stat(path), hasCode("ENOENT"), () => fs.stat(dirname(path)))
    return NOTHING_TRACKED
  }
  const { indexes } = yield* SearchCache
  const tracked = indexes.get(path, status) ?? (yield* readTracked(path))
  indexes.set(path, status, stampedAt, tracked)
  return tracked
})

export const openRepository = Effect.fnUntraced(function* (folder: string, git: GitFolder): Step<Repository> {
  const top = join(folder, "/")
  const index = join(git.own, "index")
  const files = { top, index, common: git.common }
  return yield* Effect.match(cachedTracked(index), {
    onSuccess: (tracked) => ({ ...files, tracked, coverage: complete }),
    onFailure: (error) => {
      const reason = error._tag === "BadIndex" ? error.reason : reasonOf(error)
      const detail = `tracked files may be missed, so set include_ignored (${reason})`
      return { ...files, tracked: NOTHING_TRACKED, coverage: leftOut("unreadable", [index], detail) }
    },
  })
})
