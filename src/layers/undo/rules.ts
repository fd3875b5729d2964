/** Search's ignore rule for each folder of the record. */
import { dirname } from "node:path"
import type * as Effect from "effect/Effect"
import { statOf } from "../../platform/stat.ts"
import type { IgnoreRule, RepositoryFiles, Search } from "../../services/search.ts"
import { fileStamp } from "../file-tree/stamp.ts"
import type { Folder } from "./record.ts"

/** The files in `.git` that bear on the rule. No watch sees them. */
const stampOf = (repositories: ReadonlyArray<RepositoryFiles>): string =>
  repositories
    .flatMap(({ index, common }) => [statOf(index), statOf(`${common}/info/exclude`)])
    .map((stats) => stats && fileStamp(stats))
    .join()

export class Rules {
  private readonly root: string
  private readonly search: Search["Type"]
  private readonly onRepository: (repository: RepositoryFiles) => Effect.fn.Return<void>
  private readonly byPath = new Map<string, IgnoreRule>()
  private readonly inGit = new Map<Folder, { repositories: ReadonlyArray<RepositoryFiles>; stamp: string }>()
  private readonly withOwnRule = new Set<Folder>()

  constructor(root: string, search: Search["Type"], onRepository: Rules["onRepository"]) {
    this.root = root
    this.search = search
    this.onRepository = onRepository
  }

  /** Whether a change to one of these names can change the rule in their folder. */
  dependOn(names: ReadonlySet<string>): boolean {
    return this.search.ruleNames.some((name) => names.has(name))
  }

  /** Call it for a folder after its parent. True if the folder adds to the rule, or did. */
  *read(folder: Folder, names: ReadonlyArray<string>): Effect.fn.Return<boolean> {
    const outer = folder.path === this.root ? undefined : this.byPath.get(dirname(folder.path))
    const ruleNames = this.search.ruleNames.filter((name) => names.includes(name))
    // Taken first, so that a change during the read shows later.
    const before = this.inGit.get(folder)
    const stampBefore = before && stampOf(before.repositories)
    const rule = yield* outer ? outer.inside(folder.path, ruleNames) : this.search.ruleAt(folder.path)
    const hadOwnRule = this.withOwnRule.has(folder)
    this.forget(folder)
    this.byPath.set(folder.path, rule)
    if (ruleNames.length > 0) this.withOwnRule.add(folder)

    const repositories = rule.repositories.slice(outer?.repositories.length ?? 0)
    if (repositories.length > 0) this.inGit.set(folder, { repositories, stamp: stampBefore ?? stampOf(repositories) })
    for (const repository of repositories) yield* this.onRepository(repository)
    return hadOwnRule || ruleNames.length > 0 || !outer
  }

  ignores(folder: Folder, path: string, isFolder: boolean): boolean {
    return this.byPath.get(folder.path)?.ignores(path, isFolder) ?? true
  }

  /** The folders whose repository may track or exclude other files by now. */
  outdated(): ReadonlyArray<Folder> {
    return [...this.inGit].flatMap(([folder, { repositories, stamp }]) =>
      stampOf(repositories) === stamp ? [] : folder,
    )
  }

  forget(folder: Folder): void {
    this.byPath.delete(folder.path)
    this.inGit.delete(folder)
    this.withOwnRule.delete(folder)
  }
}
