/** The forms in which a path can be written. Nothing here looks at the disk. */
import { isAbsolute } from "node:path"

const STARTS_AT_HOME = /^~(\/|$)/

/** Absolute, without empty and `.` parts. A `..` stays, since its meaning depends on the links before it. */
export const toAbsolute = (path: string, base: string): string => {
  const parts = (isAbsolute(path) ? path : `${base}/${path}`).split("/")
  return `/${parts.filter((part) => part !== "" && part !== ".").join("/")}`
}

export const hasDotDot = (absolute: string): boolean => /\/\.\.(\/|$)/.test(absolute)

export const expandHome = (path: string, home: string): string =>
  STARTS_AT_HOME.test(path) ? home + path.slice(1) : path

/** For a relative path in which `~` is a name like any other. */
export const escapeTilde = (path: string): string => (STARTS_AT_HOME.test(path) ? `./${path}` : path)

/** As results show it: relative inside `root`, and absolute outside. */
export const displayPath = (root: string, path: string): string => {
  if (path === root) return "."
  const prefix = root === "/" ? root : `${root}/`
  return path.startsWith(prefix) ? escapeTilde(path.slice(prefix.length)) : path
}
