/** What the file tree remembers of one folder. */
import type { Stats } from "../../platform/stat.ts"
import { folderStamp, type Stamp } from "./stamp.ts"

/** A file that is known by name only. Its folder was watched from before it was listed. */
export const NOT_STAMPED = -1

export interface Folder {
  readonly path: string
  /** Where it really lies, if a link led out of the tree to it. */
  readonly realPath: string | undefined
  readonly isLink: boolean
  readonly stamp: Stamp
  /** It holds installed packages, or lies among them. */
  readonly installed: boolean
  /** When the tree first knew of it. */
  readonly foundAt: number
  /** By name: a subfolder, or the stamp of a file. */
  readonly entries: Map<string, Folder | Stamp>
}

type Place = Pick<Folder, "path" | "realPath" | "isLink" | "installed">

export const makeFolder = ({ path, realPath, isLink, installed }: Place, stats: Stats): Folder => {
  const stamp = folderStamp(stats)
  return { path, realPath, isLink, installed, stamp, foundAt: Date.now(), entries: new Map() }
}

/** A folder that was moved, with a link left in its place, is not the same. */
export const isSameFolder = (folder: Folder, stats: Stats, isLink: boolean): boolean =>
  folder.isLink === isLink && folder.stamp === folderStamp(stats)

/** Version control and caches, which change often and are never a program's source. */
const SKIPPED = /^(\.(git|hg|svn|jj|cache|vite|vite-temp|tox|\w+_cache)|__pycache__)$/
const PACKAGE_FOLDERS: ReadonlyArray<string> = ["node_modules", "site-packages", "dist-packages"]

export const isSkipped = (name: string): boolean => SKIPPED.test(name)

export const holdsPackages = (name: string): boolean => PACKAGE_FOLDERS.includes(name)

export const pathIn = (folder: Folder, name: string): string => `${folder.path === "/" ? "" : folder.path}/${name}`
