/** The folder that holds one workspace's data, on the real disk. These functions throw the system's errors. */
import * as fs from "node:fs"
import { rm } from "node:fs/promises"
import { join } from "node:path"
import { entriesOf, statOf, textOf } from "./stat.ts"

/** Names the format of the data. Its time is that of the folder's last use. */
const VERSION_FILE = "version"
const VERSION = "1"
const PRIVATE = 0o700

export const makePrivateFolder = (path: string): void => void fs.mkdirSync(path, { recursive: true, mode: PRIVATE })

/** For a folder in a place where anyone can write: it must be a real one that only this user can enter. */
export const makeOwnFolder = (path: string): void => {
  makePrivateFolder(path)
  const stats = fs.lstatSync(path)
  if (!stats.isDirectory() || stats.uid !== process.geteuid?.()) throw new Error("it belongs to another user")
  fs.chmodSync(path, PRIVATE)
}

/** Makes the folder if it is missing, and marks it as used. Gives its real path. */
export const openDataRoot = (root: string): string => {
  // Kubernetes opens a volume's folders to the pod's group at each start, so the mode is set each time.
  makeOwnFolder(root)
  const versionFile = join(root, VERSION_FILE)
  const found = textOf(versionFile)?.trim()
  if (found && found !== VERSION) {
    throw new Error(`it has format ${found}, and this program knows format ${VERSION}. Upgrade bezalel, or remove it.`)
  }
  if (found) {
    fs.utimesSync(versionFile, new Date(), new Date())
  } else {
    // With this, git and search pass over the folder if the workspace contains it.
    fs.writeFileSync(join(root, ".gitignore"), "*\n")
    fs.writeFileSync(versionFile, `${VERSION}\n`)
  }
  return fs.realpathSync.native(root)
}

/** Undefined for a folder that is not a data folder of this format. */
export const lastUseOf = (root: string): number | undefined => {
  const versionFile = join(root, VERSION_FILE)
  return textOf(versionFile)?.trim() === VERSION ? statOf(versionFile)?.mtimeMs : undefined
}

/** In order of name, without those whose name starts with a dot. */
export const foldersIn = (folder: string): ReadonlyArray<string> =>
  entriesOf(folder)
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith("."))
    .map(({ name }) => join(folder, name))
    .sort()

/** Removes the folders whose name starts with a dot, unless they were made after this time. */
export const removeHiddenFolders = (folder: string, madeBefore: number): void => {
  for (const { name } of entriesOf(folder).filter(({ name }) => name.startsWith("."))) {
    const path = join(folder, name)
    if ((statOf(path)?.mtimeMs ?? madeBefore) < madeBefore) fs.rmSync(path, { recursive: true, force: true })
  }
}

export const renameFolder = (from: string, to: string): void => fs.renameSync(from, to)

export const removeFolder = (path: string): Promise<void> => rm(path, { recursive: true, force: true })
