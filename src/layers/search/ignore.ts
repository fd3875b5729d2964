/**
 * The ignore rule. Ripgrep applies it for glob and grep, and `isIgnored` for ls, which is too quick a job for a
 * process. `ruleAt` decides for both which ignore files count.
 */
import { readFileSync } from "node:fs"
import { readdir, readFile } from "node:fs/promises"
import { join, resolve } from "node:path"
import { ancestors } from "../../text/ancestors.ts"
import { decidingRule, type IgnoreRule, nameOf, parseIgnoreRules, rebased } from "../../text/ignore-rules.ts"
import { inlineOr, statOrNothing } from "../inline-io.ts"

export const ALWAYS_IGNORED: ReadonlyArray<string> = [".git", "node_modules"]

const EXCLUDE = ".git/info/exclude"
/** Weakest first. A stronger kind wins wherever it lies; within a kind, the deeper file does. */
const KINDS: ReadonlyArray<string> = [EXCLUDE, ".gitignore", ".ignore", ".rgignore"]
const GIT_KINDS = 2
const REPOSITORY_MARKS: ReadonlyArray<string> = [".git", ".jj"]

interface IgnoreFile {
  /** Ends in a slash. */
  readonly folder: string
  readonly rank: number
  readonly rules: ReadonlyArray<IgnoreRule>
}

interface Folder {
  readonly isRepository: boolean
  readonly files: ReadonlyArray<IgnoreFile>
}

export interface Rule {
  /** The ignore files in force, weakest first. Absent: none count, here or below. */
  readonly files: ReadonlyArray<IgnoreFile> | undefined
  readonly inRepository: boolean
}

export interface RuleAtRoot extends Rule {
  /** Set when some of the parents' ignore files do not count: the lines of those that do, for absolute paths. */
  readonly parentLines?: ReadonlyArray<string>
}

const slashed = (folder: string): string => (folder.endsWith("/") ? folder : `${folder}/`)

/** Opening a FIFO would block, so only a regular file is read. */
const readText = async (path: string): Promise<string> =>
  (await statOrNothing(path))?.isFile()
    ? inlineOr(
        path,
        () => readFileSync(path, "utf8"),
        () => readFile(path, "utf8"),
      ).catch(() => "")
    : ""

/** In a linked work tree, `.git` is a file that leads to the repository's own folder. */
const readExclude = async (folder: string): Promise<string> => {
  const link = /^gitdir: (.*)/.exec(await readText(join(folder, ".git")))?.[1]
  if (link === undefined) return readText(join(folder, EXCLUDE))
  const common = (await readText(resolve(folder, link, "commondir"))).trim()
  return common && readText(resolve(folder, link, common, "info/exclude"))
}

const readFolder = async (folder: string, has: (name: string) => boolean): Promise<Folder> => {
  const texts = await Promise.all(
    KINDS.map((kind) =>
      kind === EXCLUDE ? has(".git") && readExclude(folder) : has(kind) && readText(join(folder, kind)),
    ),
  )
  return {
    isRepository: REPOSITORY_MARKS.some(has),
    files: texts.flatMap((text, rank) =>
      text ? [{ folder: slashed(folder), rank, rules: parseIgnoreRules(text) }] : [],
    ),
  }
}

const SIGNIFICANT: ReadonlyArray<string> = [...REPOSITORY_MARKS, ...KINDS.slice(1)]

/** A parent may be huge or closed to listing, so its names are tried one by one. */
const probeFolder = async (folder: string): Promise<Folder> => {
  const found = await Promise.all(SIGNIFICANT.map(async (name) => (await statOrNothing(join(folder, name))) && name))
  return readFolder(folder, (name) => found.includes(name))
}

/** Git's ignore files stop at the root of a repository. Ripgrep knows of that only when it starts inside one. */
const descend = (
  files: ReadonlyArray<IgnoreFile>,
  folder: Folder,
  inRepository: boolean,
): ReadonlyArray<IgnoreFile> => {
  const kept = inRepository && folder.isRepository ? files.filter(({ rank }) => rank >= GIT_KINDS) : files
  return [...kept, ...folder.files].sort((a, b) => a.rank - b.rank)
}

export const isIgnored = (files: Rule["files"], path: string, isFolder: boolean): boolean => {
  if (ALWAYS_IGNORED.includes(nameOf(path))) return true
  for (const { folder, rules } of files?.toReversed() ?? []) {
    const rule = decidingRule(rules, path.slice(folder.length), isFolder)
    if (rule) return !rule.negated
  }
  return false
}

/** The rule inside a subfolder, of whose entries `has` tells. */
export const ruleInside = async (rule: Rule, folder: string, has: (name: string) => boolean): Promise<Rule> =>
  rule.files ? { ...rule, files: descend(rule.files, await readFolder(folder, has), rule.inRepository) } : rule

/** Whether a wildcard empties the folder, as `out/*` or a lone `*` does, but for placeholders such as `.gitkeep`. */
const isEmptied = async (files: ReadonlyArray<IgnoreFile>, folder: string): Promise<boolean> =>
  isIgnored(files, join(folder, "\0"), false) &&
  (await readdir(folder, { withFileTypes: true })).every(
    (entry) => entry.name.startsWith(".") || isIgnored(files, join(folder, entry.name), entry.isDirectory()),
  )

/**
 * The rule inside the folder where a search starts, given by its real path. What lies above an ignored folder has no
 * say inside it, and neither has what lies above a workspace that is in no repository.
 */
export const ruleAt = async (root: string, workspace: string): Promise<RuleAtRoot> => {
  const chain = await Promise.all(
    [...ancestors(root).reverse(), root].map(async (path) => ({ path, ...(await probeFolder(path)) })),
  )
  const inRepository = chain.some((folder) => folder.isRepository)
  let all: ReadonlyArray<IgnoreFile> = []
  let files = all
  for (const folder of chain) {
    const startsAfresh =
      (folder.path === workspace && !inRepository) ||
      (!folder.isRepository && isIgnored(files, folder.path, true)) ||
      (folder.path === root && (await isEmptied(files, root)))
    all = descend(all, folder, inRepository)
    files = descend(startsAfresh ? [] : files, folder, inRepository)
  }
  if (root !== workspace && (await isEmptied(files, root))) return { files: undefined, inRepository }
  if (files.length === all.length) return { files, inRepository }

  // Ripgrep takes the remaining parents' lines as one extra file, which is the weakest of all.
  const isOwn = (file: IgnoreFile): boolean => file.folder === slashed(root)
  const parents = files.filter((file) => !isOwn(file))
  return {
    inRepository,
    files: [...parents.map((file) => ({ ...file, rank: -1 })), ...files.filter(isOwn)],
    parentLines: parents.flatMap(({ folder, rules }) => rules.map((rule) => rebased(rule, folder.slice(0, -1)))),
  }
}
