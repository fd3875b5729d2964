/** Path arithmetic that does not look at the disk. */
import { isAbsolute } from "node:path"
import { ancestors } from "./ancestors.ts"

/** Whether removing `path` would take one of `kept` with it. */
export const holdsAny = (path: string, kept: ReadonlyArray<string>): boolean =>
  kept.some((folder) => folder === path || ancestors(folder).includes(path))

/** Absolute, without empty and `.` parts. A `..` stays, since its meaning depends on the links before it. */
export const anchor = (path: string, base: string): string =>
  `/${(isAbsolute(path) ? path : `${base}/${path}`)
    .split("/")
    .filter((part) => part !== "" && part !== ".")
    .join("/")}`

export const climbs = (path: string): boolean => /\/\.\.(\/|$)/.test(path)

export const expandHome = (path: string, home: string): string => (/^~(\/|$)/.test(path) ? home + path.slice(1) : path)

export const relativeTo = (root: string, path: string): string => {
  if (path === root) return "."
  const prefix = root === "/" ? root : `${root}/`
  if (!path.startsWith(prefix)) return path
  const inside = path.slice(prefix.length)
  return /^~(\/|$)/.test(inside) ? `./${inside}` : inside
}
