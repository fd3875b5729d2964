/** Temporary folders on the real disk, for tests. They do not go through `FileSystem`, which a test may have mocked. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"

/** Contents by path. */
export type Files = Readonly<Record<string, string | Uint8Array>>

/** Gives the real path of a new, empty folder. */
export const makeTempFolder = (): string => realpathSync(mkdtempSync(join(tmpdir(), "bezalel-test-")))

export const removeTempFolder = (folder: string): void =>
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 })

/** Makes `folder` and the folders inside it as needed. */
export const writeFiles = (folder: string, files: Files): void => {
  mkdirSync(folder, { recursive: true })
  for (const [name, content] of Object.entries(files)) {
    const file = resolve(folder, name)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, content)
  }
}
