/** The paths that one repository tracks, from the top of its work tree. */
export class TrackedPaths {
  private readonly sorted: ReadonlyArray<string>
  /** A sparse index does not list the files in these folders, so all that is found there counts as tracked. */
  private readonly sparseFolders: ReadonlySet<string>

  constructor(paths: ReadonlyArray<string>) {
    this.sorted = paths.toSorted()
    this.sparseFolders = new Set(paths.filter((path) => path.endsWith("/")))
  }

  /** Whether the path is a tracked file, a submodule, or a folder that holds one of those. */
  covers(path: string, isFolder: boolean): boolean {
    if (this.firstFrom(path) === path) return true
    if (isFolder && this.firstFrom(`${path}/`)?.startsWith(`${path}/`)) return true
    return this.sparseFolders.size > 0 && this.isInSparseFolder(path)
  }

  /** The first path that is not before this one. */
  private firstFrom(path: string): string | undefined {
    let low = 0
    let high = this.sorted.length
    while (low < high) {
      const middle = (low + high) >>> 1
      if ((this.sorted[middle] as string) < path) low = middle + 1
      else high = middle
    }
    return this.sorted[low]
  }

  private isInSparseFolder(path: string): boolean {
    for (let at = path.indexOf("/"); at >= 0; at = path.indexOf("/", at + 1)) {
      if (this.sparseFolders.has(path.slice(0, at + 1))) return true
    }
    return false
  }
}
