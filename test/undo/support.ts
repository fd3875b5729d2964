import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { makeUndoLayer } from "../../src/layers/undo/index.ts"
import { UNDO_LIMITS, type UndoLimits } from "../../src/layers/undo/limits.ts"
import { makeTempFolder, removeTempFolder } from "../../src/platform/temp-folder.ts"
import type { HarnessOptions } from "../../src/testing/harness.ts"
import { sidecar } from "../support/sidecar.ts"

export const tempFolder = () => {
  const folder = makeTempFolder()
  onTestFinished(() => removeTempFolder(folder))
  return folder
}

/** Every entry with its kind, mode and content, read with nothing of ours. */
export const treeOf = (root: string, below = ""): Record<string, string> => {
  const tree: Record<string, string> = {}
  for (const name of fs.readdirSync(join(root, below))) {
    const path = join(below, name)
    const stats = fs.lstatSync(join(root, path))
    const mode = (stats.mode & 0o7777).toString(8)
    if (stats.isSymbolicLink()) tree[path] = `link ${fs.readlinkSync(join(root, path))}`
    else if (stats.isFile()) tree[path] = `file ${mode} ${fs.readFileSync(join(root, path), "latin1")}`
    else if (stats.isDirectory()) Object.assign(tree, { [path]: `folder ${mode}` }, treeOf(root, path))
    else tree[path] = "special"
  }
  return tree
}

export const git = (cwd: string, ...args: Array<string>) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
    cwd,
    stdio: "pipe",
  }).toString()

export const withUndo = async ({ limits, ...options }: HarnessOptions & { limits?: Partial<UndoLimits> } = {}) => {
  const undo = makeUndoLayer({ ...UNDO_LIMITS, waitMs: 120_000, ...limits })
  const s = await sidecar({ ...options, layers: { undo, ...options.layers } })
  /** The list, without its times. */
  const steps = async (args = {}) => (await s.ok("changes", args)).replace(/ at \S+Z/g, "")
  return {
    ...s,
    steps,
    sh: (command: string) => s.ok("bash", { command }),
    undo: (step: number, path?: string) => s.ok("undo", { step, path }),
    latest: async () => Number(/^Step (\d+)/m.exec(await steps())?.[1] ?? 0),
    tree: () => treeOf(s.dir),
    exists: (name: string) => fs.lstatSync(s.at(name), { throwIfNoEntry: false }) !== undefined,
  }
}
