import * as fs from "node:fs"
import { join, relative } from "node:path"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as fc from "effect/FastCheck"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { expect, it, onTestFinished } from "vitest"
import { makeFileTreeLayer } from "../../src/layers/file-tree/index.ts"
import { TREE_LIMITS } from "../../src/layers/file-tree/limits.ts"
import { sidecarSettings } from "../../src/layers/sidecar.ts"
import { FileTree } from "../../src/services/file-tree.ts"
import { Settings } from "../../src/services/settings.ts"
import { writeFiles } from "../../src/testing/harness.ts"
import { sandbox } from "../support/server.ts"

const follow = async (dir: string, limits = {}) => {
  const scope = Effect.runSync(Scope.make())
  const close = () => Effect.runPromise(Scope.close(scope, Exit.void))
  onTestFinished(close)
  const settings = Layer.succeed(Settings, sidecarSettings({ workdir: dir }))
  const feed = await Layer.build(Layer.provide(makeFileTreeLayer({ ...TREE_LIMITS, ...limits }), settings)).pipe(
    Effect.flatMap((services) => Context.get(services, FileTree).follow(dir, () => true)),
    Scope.extend(scope),
    Effect.runPromise,
  )
  const look = async () => {
    const changes = await Effect.runPromise(Effect.zipRight(feed.refresh, feed.take))
    return changes.map(({ kind, path }) => `${kind} ${relative(dir, path)}`)
  }
  return { dir, feed, look, close }
}

const watched = (files = {}, limits = {}) => {
  const { dir } = sandbox()
  writeFiles(dir, files)
  return follow(dir, limits)
}

const watchesHeld = () =>
  fs
    .readdirSync("/proc/self/fdinfo")
    .filter((fd) => fs.existsSync(`/proc/self/fdinfo/${fd}`))
    .flatMap((fd) => fs.readFileSync(`/proc/self/fdinfo/${fd}`, "utf8").match(/^inotify wd/gm) ?? []).length

it.each(["deep/last", "node_modules/deep/last"])("sees %s when the kernel's queue overflows", async (last) => {
  const { dir, look } = await watched({ a: "", b: "", [last]: "1" })
  for (let i = 0; i < 20_000; i++) fs.utimesSync(join(dir, i % 2 ? "a" : "b"), i, i)
  writeFiles(dir, { [last]: "2" })
  expect(await look()).toContain(`changed ${last}`)
  expect(await look()).toEqual([])
})

it("goes on when its root is removed and made again", async () => {
  const { dir, look } = await watched({ a: "" })
  fs.rmSync(dir, { recursive: true })
  expect(await look()).toEqual(["deleted a"])
  writeFiles(dir, { b: "" })
  expect(await look()).toEqual(["created b"])
})

it("follows a linked file that lies outside, and enters no loop", async () => {
  const outside = await watched({ target: "1" })
  const { dir, look } = await watched()
  fs.symlinkSync(join(outside.dir, "target"), join(dir, "link"))
  fs.symlinkSync(dir, join(dir, "loop"))
  expect(await look()).toEqual(["created link", "created loop"])
  writeFiles(outside.dir, { target: "2" })
  expect(await look()).toEqual(["changed link", `changed ${relative(dir, outside.dir)}/target`])
})

it("sees a package's link lead to another version", async () => {
  const { dir, look } = await watched({ "node_modules/.store/1/a": "", "node_modules/.store/2/a": "" })
  const link = join(dir, "node_modules/p")
  fs.symlinkSync(".store/1", link)
  expect(await look()).toEqual(["created node_modules/p"])
  fs.rmSync(link)
  fs.symlinkSync(".store/2", link)
  expect(await look()).toEqual(["changed node_modules/p"])
})

it("reports a linked package's file by both of its paths", async () => {
  const box = sandbox({ "lib/a": "1", "ws/node_modules/b": "" })
  fs.symlinkSync(box.at("lib"), box.at("ws/node_modules/lib"))
  const { look } = await follow(box.dir)
  writeFiles(box.root, { "lib/a": "2" })
  expect(await look()).toEqual(["changed node_modules/lib/a", "changed ../lib/a"])
})

it("sees an installed file change through a hard link in the project", async () => {
  const { dir } = sandbox({ "ws/lib/a": "1", "ws/node_modules/lib/b": "" })
  fs.linkSync(join(dir, "lib/a"), join(dir, "node_modules/lib/a"))
  const { look } = await follow(dir)
  fs.appendFileSync(join(dir, "lib/a"), "2")
  expect(await look()).toEqual(expect.arrayContaining(["changed lib/a", "changed node_modules/lib/a"]))
})

it("keeps to its watches, sees changes beyond them, and gives them back", async () => {
  const packages = Array.from({ length: 40 }, (_, i) => `node_modules/p${i}/dist/index.d.ts`)
  const before = watchesHeld()
  const { dir, look, close } = await watched(Object.fromEntries(packages.map((name) => [name, "1"])), { watches: 10 })
  expect(watchesHeld() - before).toBe(10)
  for (const name of packages) {
    writeFiles(dir, { [name]: "2" })
    expect(await look()).toEqual([`changed ${name}`])
  }
  await close()
  expect(watchesHeld()).toBe(before)
})

it("shares one comparison among the callers that wait for it", async () => {
  const { dir, feed } = await watched({ a: "0" }, { watches: 0 })
  // Each caller writes before it goes on. With a comparison for each, the later ones would find those writes.
  const callers = Array.from({ length: 50 }, (_, i) =>
    feed.refresh.pipe(
      Effect.zipRight(feed.take),
      Effect.tap(() => writeFiles(dir, { [`new${i}`]: "" })),
    ),
  )
  const found = await Effect.runPromise(Effect.all(callers, { concurrency: "unbounded" }))
  expect(found.flat().length).toBeLessThan(10)
})

it("says so when the tree is too large to follow", async () => {
  expect((await watched({ a: "", b: "" }, { entries: 2 })).feed.warnings()).toEqual([])
  expect((await watched({ a: "", b: "", c: "" }, { entries: 2 })).feed.warnings()[0]).toMatch(/only 2 files/)
})

it.each([{}, { watches: 0 }, { watches: 3 }, { pendingNames: 1 }])(
  "keeps a mirror true through any changes, with the limits %o",
  async (limits) => {
    const name = fc.constantFrom("a", "node_modules")
    const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/"))
    const step = fc.tuple(fc.constantFrom("write", "write", "remove", "move"), path, path)
    const property = fc.asyncProperty(fc.array(fc.array(step, { maxLength: 5 })), async (rounds) => {
      const { dir, look, close } = await watched({}, limits)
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
          if (kind !== "deleted" && isFile(name)) mirror.set(name, read(name))
          else mirror.delete(name)
        }
        const names = (fs.readdirSync(dir, { recursive: true }) as string[]).filter(isFile)
        expect(mirror).toEqual(new Map(names.map((name) => [name, read(name)])))
      }
      await close()
    })
    await fc.assert(property, { seed: 1, numRuns: 75 })
  },
)
