/** A small file that only its owner can read. It is replaced whole, so readers need no lock and a kill cannot tear it. */
import * as fs from "node:fs"
import { dirname } from "node:path"

/** Changes when the file is replaced by one of another size, even within one tick of the clock. */
export const changeStamp = (file: string): string => {
  const stats = fs.statSync(file, { throwIfNoEntry: false })
  return `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`
}

/** Empty if the file is missing. Any other failure throws. */
export const readPrivateFile = (file: string): string =>
  fs.statSync(file, { throwIfNoEntry: false }) ? fs.readFileSync(file, "utf8") : ""

/** Waits for the disk. The caller must keep other writers out. */
export const replacePrivateFile = (file: string, text: string): void => {
  const staged = `${file}.new`
  fs.rmSync(staged, { force: true })
  fs.writeFileSync(staged, text, { mode: 0o600, flag: "wx", flush: true })
  fs.renameSync(staged, file)
  const folder = fs.openSync(dirname(file), "r")
  try {
    fs.fsyncSync(folder)
  } finally {
    fs.closeSync(folder)
  }
}
