// Runs first in the binary. The program itself stays in memory; only workers and the external packages need files.
// Those are unpacked on first use, and again whenever some are gone: commands may empty the temporary folder.
import * as fs from "node:fs"
import { createRequire, isBuiltin } from "node:module"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { getRawAsset } from "node:sea"
import { pathToFileURL } from "node:url"

/** Set by the build: each asset's path and mode, and for some the large package that alone needs it. */
const packed = PACKED_FILES

let folder
let unpacked = []

/** Once the folder is deleted, another user can take its name. */
const isOurs = () => {
  const found = folder && fs.lstatSync(folder, { throwIfNoEntry: false })
  return found?.isDirectory() && found.uid === process.geteuid()
}

const remove = () => {
  try {
    if (isOurs()) fs.rmSync(folder, { recursive: true, force: true })
  } catch {
    // A folder left behind must not fail a call or change the exit code.
  }
  folder = undefined
  unpacked = []
}

const makeFolder = () => {
  fs.mkdirSync(tmpdir(), { recursive: true })
  // Always a new name, never a repair: Node remembers modules by path.
  folder = fs.mkdtempSync(join(fs.realpathSync(tmpdir()), "bezalel-runtime-"))
}

const unpack = (files) => {
  for (const { name, mode } of files) {
    const path = join(folder, name)
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    fs.writeFileSync(path, new Uint8Array(getRawAsset(name)), { mode, flag: "wx" })
    // This fails on a noexec mount.
    if (mode & 0o100) fs.accessSync(path, fs.constants.X_OK)
  }
  unpacked.push(...files)
}

const entry = (packageName) => {
  try {
    if (!isOurs() || !unpacked.every(({ name }) => fs.existsSync(join(folder, name)))) {
      remove()
      makeFolder()
    }
    unpack(packed.filter((file) => (!file.onlyFor || file.onlyFor === packageName) && !unpacked.includes(file)))
    return join(folder, "dist/bin/bezalel.js")
  } catch (cause) {
    remove()
    const reason = cause.syscall === "access" ? "it is mounted noexec" : cause.message
    throw new Error(
      `cannot unpack Bezalel's programs to ${tmpdir()}: ${reason}. Give the server a TMPDIR that is writable and allows programs to run.`,
      { cause },
    )
  }
}

process.on("exit", remove)

/** Stands in for the program's `import.meta`. */
export const meta = {
  get url() {
    return pathToFileURL(entry()).href
  },
}

/** Stands in for the program's `require`, which its dynamic imports of external packages become. */
export const load = (name) => (isBuiltin(name) ? process.getBuiltinModule(name) : createRequire(entry(name))(name))
