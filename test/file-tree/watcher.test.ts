import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { join, relative } from "node:path"
import { FastCheck as fc } from "effect"
import { expect, it, onTestFinished, vi } from "vitest"
import { TreeWatcher } from "../../src/layers/file-tree/watcher.ts"
import { writeFiles } from "../../src/testing/harness.ts"

const faults = vi.hoisted(() => ({ noWatches: false }))
vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>()
  const watch = (...args: Parameters<typeof fs.watch>) => {
    if (faults.noWatches) throw new Error("ENOSPC: System limit for number of file watchers reached")
    return real.watch(...args)
  }
  return { ...real, watch }
})

const watched = async (files = {}) => {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bezalel-watch-")))
  writeFiles(dir, files)
  const watcher = new TreeWatcher(dir)
  onTestFinished(() => {
    watcher.close()
    fs.rmSync(dir, { recursive: true })
  })
  await watcher.look()
  const heard: string[] = []
  watcher.listeners.add(({ kind, path }) => heard.push(`${kind} ${relative(dir, path)}`))
  return { dir, look: () => watcher.look().then(() => heard.splice(0)) }
}

it("misses nothing when the kernel's queue overflows", async () => {
  const { dir, look } = await watched({ a: "", b: "", "deep/last": "1" })
  for (let i = 0; i < 20_000; i++) fs.utimesSync(join(dir, i % 2 ? "a" : "b"), i, i)
  writeFiles(dir, { "deep/last": "2" })
  expect(await look()).toContain("changed deep/last")
  expect(await look()).toEqual([])
})

it("follows a linked file that lies outside", async () => {
  const outside = await watched({ target: "1" })
  const { dir, look } = await watched()
  fs.symlinkSync(join(outside.dir, "target"), join(dir, "link"))
  fs.symlinkSync(dir, join(dir, "loop"))
  expect(await look()).toEqual(["created link"])
  writeFiles(outside.dir, { target: "2" })
  expect(await look()).toEqual(["changed link"])
})

it.each([false, true])("keeps a mirror true through any changes (no watches left: %s)", async (noWatches) => {
  faults.noWatches = noWatches
  onTestFinished(() => {
    faults.noWatches = false
  })
  const path = fc.array(fc.constantFrom("a", "b"), { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"))
  const step = fc.tuple(fc.constantFrom("write", "write", "remove", "move"), path, path)
  const property = fc.asyncProperty(fc.array(fc.array(step, { maxLength: 5 })), async (rounds) => {
    const { dir, look } = await watched()
    const mirror = new Map<string, string>()
    const isFile = (name: string) => fs.existsSync(join(dir, name)) && fs.statSync(join(dir, name)).isFile()
    const read = (name: string) => fs.readFileSync(join(dir, name), "utf8")
    let count = 100
    for (const steps of rounds) {
      for (const [action, from, to] of steps) {
        try {
          if (action === "write") writeFiles(dir, { [from]: String(count++) })
          else if (action === "remove") fs.rmSync(join(dir, from), { recursive: true })
          else fs.renameSync(join(dir, from), join(dir, to))
        } catch {
          // Not every step is possible in every tree.
        }
      }
      for (const [kind, name] of (await look()).map((change) => change.split(" ") as [string, string])) {
        if (kind === "deleted") mirror.delete(name)
        else if (isFile(name)) mirror.set(name, read(name))
      }
      const names = (fs.readdirSync(dir, { recursive: true }) as string[]).filter(isFile)
      expect(mirror).toEqual(new Map(names.map((name) => [name, read(name)])))
    }
  })
  await fc.assert(property, { seed: 1, numRuns: 150 })
})
