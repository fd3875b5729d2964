import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join, resolve } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { describe, expect, test } from "vitest"
import { makeFileTreeLayer } from "../../src/layers/file-tree/index.ts"
import { TREE_LIMITS } from "../../src/layers/file-tree/limits.ts"
import { FileSystemLive } from "../../src/platform/file-system.ts"
import { systemError } from "../../src/platform/inline-io.ts"
import { git, tempFolder, treeOf, withUndo } from "./support.ts"

const lasting = () => ({ workdir: tempFolder(), dataDir: tempFolder() })

const stored = (dataDir: string, pattern: RegExp) =>
  fs
    .readdirSync(dataDir, { recursive: true, encoding: "utf8" })
    .filter((path) => pattern.test(path))
    .map((path) => join(dataDir, path))
const copies = (dataDir: string) => stored(dataDir, /\/undo\/.*\/content\//)

describe("the history", () => {
  test("starts with the first call that can change something", async () => {
    const settings = lasting()
    const s = await withUndo({ settings, files: { a: "1" } })
    await s.ok("view", { file_path: "a" })
    await s.ok("write", { file_path: join(tempFolder(), "outside"), content: "" })
    expect(stored(settings.dataDir, /\/undo/)).toEqual([])
  })

  test("outlasts the server and a torn record, and what changed meanwhile is a step", async () => {
    const settings = lasting()
    const first = await withUndo({ settings, files: { a: "1", ".gitignore": "old\n", old: "x" } })
    await first.sh("printf 2 > a")
    await first.close()
    fs.appendFileSync(stored(settings.dataDir, /\/undo\/.*\/log$/)[0] as string, '{"changes":[{"pa')
    first.write({ b: "new", ".gitignore": "" })
    const second = await withUndo({ settings })
    expect(await second.steps()).toMatch(
      /^Step 2 by a writer while no server recorded\n.*ignore\n {2}created b\nStep 1/,
    )
    await second.close()
    const third = await withUndo({ settings })
    await third.undo(1)
    expect([third.read("a"), third.exists("b"), third.read("old")]).toEqual(["1", false, "x"])
  })

  test("is one server's: another on the workspace is an outside writer", async () => {
    const settings = lasting()
    const [one, two] = [await withUndo({ settings }), await withUndo({ settings })]
    await one.sh("touch a")
    await two.sh("touch b")
    await one.undo(2)
    expect(Object.keys(one.tree())).toEqual(["a"])
    await two.undo(2)
    expect(Object.keys(one.tree())).toEqual(["a", "b"])
  })

  test("starts again, with new step numbers, after a command has removed the data folder", async () => {
    const settings = lasting()
    const s = await withUndo({ settings, files: { a: "1" } })
    await s.sh("printf 2 > a")
    expect(await s.sh(`rm -r ${settings.dataDir}/*`)).toContain(
      "[Undo could not record all of this call: the data folder",
    )
    await s.sh("rm a")
    expect(await s.fails("undo", { step: 1 })).toContain("there is no step 1")
    await s.undo(2)
    expect(s.read("a")).toBe("2")
  })

  test.each([{ steps: 4 }, { changes: 4 }, { historyBytes: 4 * 4097 }])("drops old steps past %o", async (limits) => {
    const settings = lasting()
    const s = await withUndo({ settings, limits, files: { a: "0" } })
    for (let step = 1; step <= 5; step++) await s.ok("write", { file_path: "a", content: `${step}` })
    expect(await s.fails("undo", { step: 2 })).toContain("Steps 3 to 5 are kept")
    expect(
      copies(settings.dataDir)
        .map((copy) => fs.readFileSync(copy, "utf8"))
        .sort(),
    ).toEqual(["2", "3", "4", "5"])
  })

  test("drops steps past the age limit", async () => {
    const s = await withUndo({ limits: { ageMs: 1 } })
    await s.sh("touch a")
    await s.sh("sleep 0.01; touch b")
    expect(await s.fails("undo", { step: 1 })).toContain("Steps 2 to 2 are kept")
  })

  test("never restores a damaged copy", async () => {
    const settings = lasting()
    const s = await withUndo({ settings, files: { a: "one" } })
    await s.sh("rm a")
    fs.writeFileSync(copies(settings.dataDir)[0] as string, "two")
    expect(await s.undo(1)).toContain("(a): the copy is missing or damaged")
    expect(s.exists("a")).toBe(false)
  })

  test("follows folders that have no watch, and a workspace that is made again", async () => {
    const layers = { fileTree: makeFileTreeLayer({ ...TREE_LIMITS, watches: 1 }) }
    const s = await withUndo({ layers, files: { "d/e/a": "1" } })
    const before = s.tree()
    await s.sh("printf 2 > d/e/a")
    await s.sh(`cd /; rm -r ${s.dir}; mkdir ${s.dir}`)
    await s.sh("touch b")
    expect(await s.latest()).toBe(3)
    await s.undo(1)
    expect(s.tree()).toEqual(before)
  })

  test("an undo that fails changes nothing", async () => {
    const failing = Layer.effect(
      FileSystem,
      Effect.map(FileSystem, (real) => ({
        ...real,
        symlink: (_: string, path: string) => Effect.fail(systemError("symlink", path, new Error("broken"))),
      })),
    )
    const s = await withUndo({ files: { a: "1" }, layers: { fileSystem: Layer.provide(failing, FileSystemLive) } })
    fs.symlinkSync("a", s.at("z"))
    await s.sh("rm z; echo 2 > a; touch b")
    const before = s.tree()
    expect(await s.fails("undo", { step: 1 })).toContain("broken")
    expect([s.tree(), await s.latest()]).toEqual([before, 1])
  })

  const inNamespace = ["--user", "--map-root-user", "--mount"]
  test.runIf(spawnSync("unshare", [...inNamespace, "true"]).status === 0)("gives way on a full disk", () => {
    const { workdir, dataDir } = lasting()
    const script = `mount -t tmpfs -o size=4m none ${dataDir} && exec "$@"`
    const program = [process.execPath, resolve("test/undo/full-disk.mjs"), workdir, dataDir]
    const seen = JSON.parse(execFileSync("unshare", [...inNamespace, "sh", "-c", script, "-", ...program]).toString())
    expect(seen).toEqual({
      whileItFits: ["no output"],
      oldest: expect.stringContaining("there is no step 1"),
      newest: expect.stringContaining("Restored 1 path"),
      tooLarge: "ran\n[Undo could not record all of this call: no space left on device]",
      named: expect.stringContaining("(huge): no copy could be stored"),
      afterwards: "no output",
      restored: expect.stringContaining("created a"),
    })
  })
})

describe("in a large repository", () => {
  const limits = { borrowFromIndexBytes: 0 }
  const repository = async (files: Record<string, string>, ...config: Array<[string, string]>) => {
    const settings = lasting()
    const s = await withUndo({ settings, limits, files })
    git(s.dir, "init", "-q")
    for (const pair of config) git(s.dir, "config", ...pair)
    // Git's word is taken only for files that are older than its index.
    await new Promise((done) => setTimeout(done, 30))
    git(s.dir, "add", ".")
    git(s.dir, "commit", "-qm", "start")
    return { s, settings }
  }
  const wasBorrowed = (dataDir: string) =>
    fs.readFileSync(stored(dataDir, /\/undo\/.*\/log$/)[0] as string, "utf8").includes('/objects"]')

  test("borrows git's blobs, runs nothing that the repository sets up, and writes nothing to it", async () => {
    const { s, settings } = await repository({ a: "1\n", "d/b": "2\n", dirty: "3\n" })
    const ran = join(tempFolder(), "ran")
    for (const key of ["core.fsmonitor", "core.alternateRefsCommand"]) git(s.dir, "config", key, `touch ${ran}`)
    s.write({ dirty: "4\n" })
    const before = s.tree()
    await s.sh("rm -r a d dirty")
    await s.undo(1)
    expect([s.tree(), wasBorrowed(settings.dataDir), fs.existsSync(ran)]).toEqual([before, true, false])
  })

  test("makes its own copy in the background, also after a restart", async () => {
    const { s, settings } = await repository({ a: "1\n", b: "2\n" })
    await s.sh("touch c")
    await s.close()
    const next = await withUndo({ settings, limits })
    await next.sh("true")
    await expect.poll(() => copies(settings.dataDir).length, { timeout: 20_000 }).toBe(3)
    await next.sh("rm -rf .git a b")
    await next.undo(1)
    expect(treeOf(s.dir)).toEqual({ a: "file 644 1\n", b: "file 644 2\n" })
  })

  test.each<[string, Record<string, string>, Array<[string, string]>]>([
    ["autocrlf", {}, [["core.autocrlf", "input"]]],
    ["text=auto", { "d/.gitattributes": "* text=auto\n" }, []],
    ["a filter", { ".gitattributes": "a filter=up\n" }, [["filter.up.clean", "tr a-z A-Z"]]],
  ])("borrows nothing that git has converted by %s", async (_, files, config) => {
    const { s } = await repository({ ...files, "d/a": "one\r\ntwo\n", "d/b": "plain\n" }, ...config)
    expect(git(s.dir, "cat-file", "blob", ":d/a")).not.toBe("one\r\ntwo\n")
    const before = s.tree()
    await s.sh("rm d/a d/b")
    await s.undo(1)
    expect(s.tree()).toEqual(before)
  })
})
