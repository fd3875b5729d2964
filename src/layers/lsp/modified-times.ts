import { statOf } from "../../platform/stat.ts"

/** Modification times of a few files and folders that the file tree may not cover, such as a package cache. */
export class ModifiedTimes {
  private readonly times = new Map<string, number | undefined>()

  /** Notes the path's present time, unless it has been noted before. The path need not exist. */
  add(path: string): void {
    if (!this.times.has(path)) this.times.set(path, statOf(path)?.mtimeMs)
  }

  get changed(): boolean {
    return [...this.times].some(([path, time]) => statOf(path)?.mtimeMs !== time)
  }
}
