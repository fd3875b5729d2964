import { sep } from "node:path"

/** Whether `path` is `folder` or lies below it. Both are absolute, and the disk is not asked. */
export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep)
