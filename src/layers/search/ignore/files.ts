/** Which ignore files count in a folder, and what they exclude. This matches what ripgrep does with them. */
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { ANY_NAME } from "../../../domain/glob/glob.ts"
import { ancestors } from "../../../domain/path/ancestors.ts"
import { toBytes, toText } from "../../../domain/search/bytes.ts"
import { type IgnoreRule, nameOf, parseIgnoreRules, rebased } from "../../../domain/search/ignore-lines.ts"
import { Disk } from "../../../platform/disk.ts"
import { Workspace } from "../../../services/files.ts"
import type { Step } from "../needs.ts"
import { textOf } from "../reads.ts"
import { type GitFolder, gitFolderOf } from "./repository.ts"

export const ALWAYS_EXCLUDED: ReadonlyArray<string> = [".git", "node_modules"]

/** Weakest first, after git's `info/exclude`. A stronger kind wins wherever it lies; within a kind, the deeper file. */
const KINDS: ReadonlyArray<string> = [".gitignore", ".ignore", ".rgignore"]
const GITIGNORE_RANK = 1
const REPOSITORY_MARKS: ReadonlyArray<string> = [".git", ".jj"]

/** The names that change the rule in the folder that holds them. */
export const RULE_NAMES: ReadonlyArray<string> = [...REPOSITORY_MARKS, ...KINDS]

interface IgnoreFile {
  /** Ends in a slash. */
  readonly folder: string
  readonly rank: number
  readonly text: string
  /** Parsed on first use. */
  readonly rules: () => ReadonlyArray<IgnoreRule>
}

/** Weakest first. */
type IgnoreFiles = ReadonlyArray<IgnoreFile>

/** What one folder adds to the rule. */
interface FolderRules {
  readonly path: string
  readonly isRepository: boolean
  readonly git: GitFolder | undefined
  readonly files: IgnoreFiles
}

export interface FilesAtRoot {
  /** Absent: none count, here or below. */
  readonly files: IgnoreFiles | undefined
  readonly inRepository: boolean
  /** Set when some of the parents' ignore files do not count: the lines of those that do, for absolute paths. */
  readonly parentLines?: ReadonlyArray<string>
}

/** `names` are those of `RULE_NAMES` that the folder holds. */
export function* readFolderRules(path: string, names: ReadonlyArray<string>): Step<FolderRules> {
  const git = names.includes(".git") ? yield* gitFolderOf(path) : undefined
  const byRank = [
    git && join(git.common, "info/exclude"),
    ...KINDS.map((kind) => names.includes(kind) && join(path, kind)),
  ]
  const files: Array<IgnoreFile> = []
  for (const [rank, file] of byRank.entries()) {
    const text = file && (yield* textOf(file))
    let parsed: ReadonlyArray<IgnoreRule> | undefined
    if (text) files.push({ folder: join(path, "/"), rank, text, rules: () => (parsed ??= parseIgnoreRules(text)) })
  }
  return { path, git, files, isRepository: REPOSITORY_MARKS.some((mark) => names.includes(mark)) }
}

/** The folders from the top of the file system down to this one. */
export function* readChain(folder: string): Step<ReadonlyArray<FolderRules>> {
  const disk = yield* Disk
  const chain: Array<FolderRules> = []
  for (const path of [...ancestors(folder).reverse(), folder]) {
    const inside = toBytes(join(path, "/"))
    // A parent may be huge or closed to listing, so the names are tried one by one.
    const names: Array<string> = []
    for (const name of RULE_NAMES) if (yield* disk.status(inside + name)) names.push(name)
    chain.push(yield* readFolderRules(path, names))
  }
  return chain
}

/** Git's ignore files stop at the root of a repository. Ripgrep knows of that only when it starts inside one. */
export const descend = (files: IgnoreFiles, folder: FolderRules, inRepository: boolean): IgnoreFiles => {
  const kept = inRepository && folder.isRepository ? files.filter(({ rank }) => rank > GITIGNORE_RANK) : files
  return [...kept, ...folder.files].sort((a, b) => a.rank - b.rank)
}

export const excludes = (files: IgnoreFiles | undefined, path: string, isFolder: boolean): boolean => {
  const name = nameOf(path)
  if (ALWAYS_EXCLUDED.includes(name)) return true
  for (const { folder, rules } of files?.toReversed() ?? []) {
    const below = path.slice(folder.length)
    const rule = rules().findLast((one) => (isFolder || !one.foldersOnly) && one.matches(one.anchored ? below : name))
    if (rule) return !rule.negated
  }
  return false
}

/** Whether a wildcard empties the folder, as `out/*` or a lone `*` does. Dot files such as `.gitkeep` do not count. */
export function* isEmptied(files: IgnoreFiles | undefined, folder: string): Step<boolean> {
  if (!excludes(files, join(folder, ANY_NAME), false)) return false
  // Whoever walks the folder reports that it cannot be read.
  const entries = yield* Effect.orElseSucceed((yield* Disk).entries(toBytes(folder)), () => [])
  return entries.every(
    (entry) => entry.name.startsWith(".") || excludes(files, join(folder, toText(entry.name)), entry.isDirectory()),
  )
}

/** Ripgrep takes the parents' lines that still count as one extra file, which is the weakest of all. */
const withParentLines = (files: IgnoreFiles, root: string): Omit<FilesAtRoot, "inRepository"> => {
  const isOwn = (file: IgnoreFile): boolean => file.folder === join(root, "/")
  const parents = files.filter((file) => !isOwn(file))
  return {
    files: [...parents.map((file) => ({ ...file, rank: -1 })), ...files.filter(isOwn)],
    parentLines: parents.flatMap(({ folder, rules }) => rules().map((rule) => rebased(rule, folder.slice(0, -1)))),
  }
}

/**
 * The ignore files that count in the folder where a search starts. What lies above an ignored folder has no say inside
 * it, and neither has what lies above a workspace that is in no repository.
 */
export function* filesAt(root: string, chain: ReadonlyArray<FolderRules>): Step<FilesAtRoot> {
  const workspace = (yield* Workspace).root
  const inRepository = chain.some((folder) => folder.isRepository)
  let all: IgnoreFiles = []
  let files = all
  for (const folder of chain) {
    const dropsParents =
      (folder.path === workspace && !inRepository) ||
      (!folder.isRepository && excludes(files, folder.path, true)) ||
      (folder.path === root && (yield* isEmptied(files, root)))
    all = descend(all, folder, inRepository)
    files = descend(dropsParents ? [] : files, folder, inRepository)
  }
  if (root !== workspace && (yield* isEmptied(files, root))) return { files: undefined, inRepository }
  return files.length === all.length ? { files, inRepository } : { ...withParentLines(files, root), inRepository }
}
