/** Reads files from a folder and saves files into one, for an import or an export. No link is followed. */
import * as fs from "node:fs"
import { dirname, join } from "node:path"

export type { Dirent } from "node:fs"

export const sortedEntries = (folder: string): ReadonlyArray<fs.Dirent> =>
  fs.readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))

/** Undefined if the file is larger. */
export const readAtMost = (file: string, maxBytes: number): Buffer | undefined =>
  fs.statSync(file).size > maxBytes ? undefined : fs.readFileSync(file)

/** One folder at a time, because a link on the way would lead out of `top`. */
const makeFolders = (top: string, name: string): void => {
  let folder = top
  for (const part of name.split("/").slice(0, -1)) {
    folder = join(folder, part)
    const found = fs.lstatSync(folder, { throwIfNoEntry: false })
    if (!found) fs.mkdirSync(folder)
    else if (!found.isDirectory()) throw new Error(`${folder} is a file or a link, where a folder is needed`)
  }
}

/** Saves `content` as `name` below `top`. Throws, and changes nothing, if other content is there and must stay. */
export const saveInside = (top: string, name: string, content: Buffer, mayReplace: boolean): void => {
  makeFolders(top, name)
  const file = join(top, name)
  const found = fs.lstatSync(file, { throwIfNoEntry: false })
  if (found?.isFile() && found.size === content.length && fs.readFileSync(file).equals(content)) return
  if (found?.isDirectory()) throw new Error(`${file} is a folder`)
  if (found && !mayReplace) throw new Error(`${file} exists with other content; --force replaces it`)
  // A rename leaves no half-written file, and replaces a link instead of writing through it.
  const staged = join(dirname(file), `.export-${process.pid}`)
  try {
    fs.writeFileSync(staged, content, { flag: "wx" })
    fs.renameSync(staged, file)
  } finally {
    fs.rmSync(staged, { force: true })
  }
}
