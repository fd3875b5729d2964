import { dirname } from "node:path"

/** The folders above a path, nearest first. */
export const ancestors = (path: string): Array<string> => {
  const found: Array<string> = []
  for (let at = path; dirname(at) !== at; at = dirname(at)) found.push(dirname(at))
  return found
}
