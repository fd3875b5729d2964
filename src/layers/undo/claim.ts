/** The paths that one change through Workspace is about. Undo covers them even if they are ignored. */
import { ancestors } from "../../domain/path/ancestors.ts"
import { isWithin } from "../../domain/path/within.ts"
import type { Change } from "../../services/files.ts"

export class Claim {
  /** With the folders that lead to them, each before what it holds. */
  readonly paths: Set<string> = new Set()
  /** Folders that are claimed with all that they hold. */
  readonly trees: ReadonlySet<string>

  /** What lies outside the root is left out. */
  constructor(root: string, paths: Iterable<string>, trees: ReadonlyArray<string> = []) {
    const isInside = (path: string): boolean => path !== root && isWithin(root, path)
    for (const path of paths) {
      for (const one of [...ancestors(path).reverse(), path]) if (isInside(one)) this.paths.add(one)
    }
    this.trees = new Set(trees.filter(isInside))
  }

  static of(root: string, changes: ReadonlyArray<Change>): Claim {
    const pathsOf = (change: Change): Array<string> =>
      change._tag === "Move" ? [change.entry.real, change.to.real] : [change.entry.real]
    const wholeFolders = changes.filter(({ _tag, entry }) => entry.kind === "directory" && _tag !== "Chmod")
    return new Claim(root, changes.flatMap(pathsOf), wholeFolders.flatMap(pathsOf))
  }

  has(path: string): boolean {
    return this.paths.has(path) || (this.trees.size > 0 && ancestors(path).some((folder) => this.trees.has(folder)))
  }
}
