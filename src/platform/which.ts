import { accessSync, constants, statSync } from "node:fs"
import { delimiter, resolve } from "node:path"

const isProgram = (file: string): boolean => {
  try {
    accessSync(file, constants.X_OK)
    return statSync(file).isFile()
  } catch {
    return false
  }
}

/** The absolute path of a program on the environment's PATH, or of one that is named by a path. */
export const which = (command: string, env: Readonly<Record<string, string>>): string | undefined =>
  (command.includes("/") ? ["."] : (env.PATH ?? "/usr/local/bin:/usr/bin:/bin").split(delimiter).filter(Boolean))
    .map((folder) => resolve(folder, command))
    .find(isProgram)
