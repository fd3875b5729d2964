/**
 * The one rule for what is ignored. An entry is excluded if an ignore file matches it, if it is named `.git` or
 * `node_modules`, or if it lies in an excluded folder. It is ignored if it is excluded and git does not track it.
 * A linked work tree is ignored whole.
 *
 * A walker starts with `ruleAt`, asks `isIgnored` about each entry, and calls `ruleInside` for each folder that it
 * enters. All paths are real and absolute.
 */
import { type Coverage, combine } from "../../../domain/coverage/coverage.ts"
import { nameOf } from "../../../domain/search/ignore-lines.ts"
import {
  areSameFiles,
  descend,
  excludes,
  type FilesAtRoot,
  filesAt,
  type IgnoreFiles,
  RULE_NAMES,
  readChain,
  readFolderRules,
} from "./files.ts"
import { type IndexCache, isLinkedWorkTree, openRepository, type Repository } from "./repository.ts"

/** The part of a rule that says what is excluded. */
export interface Exclusion {
  /** Absent: no ignore file counts, here or below. */
  readonly files: IgnoreFiles | undefined
  /** The folder is excluded, and was entered only because git tracks something in it. */
  readonly excludesAll: boolean
}

/** The rule for the entries of one folder. */
export interface Rule extends Exclusion {
  readonly inRepository: boolean
  /** Every repository around the folder: an outer one may track files in an inner one. */
  readonly repositories: ReadonlyArray<Repository>
  readonly indexes: IndexCache
}

export type RuleAtRoot = Rule & FilesAtRoot

/** The rule inside the folder where a walk starts. That folder itself is never ignored. */
export const ruleAt = async (root: string, workspace: string, indexes: IndexCache): Promise<RuleAtRoot> => {
  const chain = await readChain(root)
  const repositories = await Promise.all(
    chain.flatMap(({ path, git }) => (git ? openRepository(path, git, indexes) : [])),
  )
  return { ...(await filesAt(root, chain, workspace)), excludesAll: false, repositories, indexes }
}

export const isExcluded = (rule: Exclusion, path: string, isFolder: boolean): boolean =>
  rule.excludesAll || excludes(rule.files, path, isFolder)

/** For a folder: whether git tracks anything in it. */
export const isTracked = ({ repositories }: Rule, path: string, isFolder: boolean): boolean =>
  nameOf(path) !== ".git" && repositories.some(({ top, tracked }) => tracked.covers(path.slice(top.length), isFolder))

export const isIgnored = (rule: Rule, path: string, isFolder: boolean): boolean =>
  isExcluded(rule, path, isFolder) && !isTracked(rule, path, isFolder)

/** Of a folder's entries, the names that `ruleInside` needs. */
export const ruleNamesAmong = (entries: ReadonlyArray<{ readonly name: string }>): ReadonlyArray<string> =>
  entries.filter(({ name }) => RULE_NAMES.includes(name)).map(({ name }) => name)

export interface Subfolder {
  readonly path: string
  /** What `isExcluded` says of it. */
  readonly excluded: boolean
  readonly ruleNames: ReadonlyArray<string>
}

/** The rule inside a folder that is not ignored by its name. Only its entries show that it is a linked work tree. */
export const ruleInside = async (rule: Rule, folder: Subfolder): Promise<Rule | "linked work tree"> => {
  const { path, excluded, ruleNames } = folder
  if (ruleNames.length === 0) return excluded ? { ...rule, excludesAll: true } : rule
  const own = await readFolderRules(path, ruleNames)
  if (own.git && isLinkedWorkTree(own.git)) return "linked work tree"
  const opened = own.git ? [await openRepository(path, own.git, rule.indexes)] : []
  return {
    ...rule,
    files: rule.files && descend(rule.files, own, rule.inRepository),
    // A submodule has rules of its own, wherever it lies.
    excludesAll: excluded && !own.git,
    repositories: [...rule.repositories, ...opened],
  }
}

/** Whether `isExcluded` gives the same answers under both rules. No rule excludes nothing. */
export const excludeTheSame = (a: Exclusion | undefined, b: Exclusion | undefined): boolean =>
  a?.excludesAll === b?.excludesAll && areSameFiles(a?.files, b?.files)

/** The indexes that could not be read, among the repositories of the folders where something was ignored. */
export const unreadIndexes = (rules: Iterable<Rule>): Coverage => {
  const repositories = new Map([...rules].flatMap((rule) => rule.repositories).map((one) => [one.top, one]))
  return combine([...repositories.values()].map(({ coverage }) => coverage))
}
