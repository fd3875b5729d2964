/** Finding programs. */
import { accessSync, constants } from "node:fs"
import { delimiter, resolve } from "node:path"
import { statOf } from "./stat.ts"

type Environment = Readonly<Record<string, string>>

export const isProgram = (file: string): boolean => {
  if (!statOf(file)?.isFile()) return false
  try {
    accessSync(file, constants.X_OK)
    return true
  } catch {
    return false
  }
}

/** The folders of PATH, as absolute paths. */
export const searchPath = ({ PATH = "/usr/local/bin:/usr/bin:/bin" }: Environment): ReadonlyArray<string> =>
  PATH.split(delimiter)
    .filter(Boolean)
    .map((folder) => resolve(folder))

/** The absolute path of a program on the environment's PATH, or of one that is named by a path. */
export const which = (command: string, env: Environment): string | undefined =>
  (command.includes("/") ? ["."] : searchPath(env)).map((folder) => resolve(folder, command)).find(isProgram)
