import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { it } from "@effect/vitest"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as TestClock from "effect/TestClock"
import { expect, test } from "vitest"
import { DataFolderLive } from "../../src/layers/data-folder/index.ts"
import { sidecarSettings } from "../../src/layers/sidecar.ts"
import { DataFolder } from "../../src/services/data-folder.ts"
import { Settings } from "../../src/services/settings.ts"
import { eventually, launch, type Sandbox, sandbox, startServer } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

const open = (box: Sandbox, changes = {}) => {
  const settings = sidecarSettings({ workdir: box.dir, env: box.env, ...changes })
  const layer = Layer.provide(DataFolderLive, Layer.succeed(Settings, settings))
  return Effect.map(Layer.build(layer), Context.get(DataFolder))
}

it.scoped("each workspace has a private folder under the state folder", () =>
  Effect.gen(function* () {
    const box = sandbox({ "other/ws/a": "" })
    const { root } = yield* open(box)
    expect(dirname(root)).toBe(box.at("home/.local/state/bezalel"))
    expect(fs.statSync(root).mode & 0o777).toBe(0o700)
    expect((yield* open(box)).root).toBe(root)
    expect((yield* open(box, { workdir: box.at("other/ws") })).root).not.toBe(root)
    expect(dirname((yield* open(box, { env: { XDG_STATE_HOME: box.at("x") } })).root)).toBe(box.at("x/bezalel"))
  }),
)

it.scoped("a server takes over only the folders that no other holds", () =>
  Effect.gen(function* () {
    const box = sandbox()
    const [first, second] = [yield* open(box), yield* open(box)]
    const held = yield* first.create("jobs")
    const abandoned = yield* Effect.scoped(first.create("jobs"))
    expect(yield* second.adopt("jobs")).toEqual([abandoned])
    expect(yield* first.adopt("jobs")).toEqual([])
    expect(new Set(yield* second.list("jobs"))).toEqual(new Set([held, abandoned]))
  }),
)

it.scoped("a folder that a kill left without its name is removed", () =>
  Effect.gen(function* () {
    const data = yield* open(sandbox())
    const left = join(data.root, "jobs/.1-00000000")
    fs.mkdirSync(left, { recursive: true })
    fs.utimesSync(left, 1, 1)
    yield* data.create("jobs")
    expect(fs.existsSync(left)).toBe(false)
  }),
)

it.scoped("the data of a workspace that nobody has used for two weeks is removed", () =>
  Effect.gen(function* () {
    const box = sandbox({ "old/a": "", "busy/a": "", "recent/a": "" })
    const [old, busy, recent] = yield* Effect.forEach(["old", "busy", "recent"], (name) =>
      Effect.scoped(open(box, { workdir: box.at(name) })),
    )
    yield* busy!.create("undo")
    for (const { root } of [old!, busy!]) fs.utimesSync(join(root, "version"), 1, 1)
    yield* TestClock.setTime(Date.now())
    yield* open(box)
    yield* TestClock.adjust("1 minute")
    yield* Effect.promise(() => eventually(() => expect(fs.existsSync(old!.root)).toBe(false)))
    expect([fs.existsSync(busy!.root), fs.existsSync(recent!.root)]).toEqual([true, true])
  }),
)

it.scoped("undo gives way before the logs of jobs", () =>
  Effect.gen(function* () {
    const data = yield* open(sandbox())
    const left = { jobs: 1, undo: 2 }
    const dropped: string[] = []
    for (const part of ["jobs", "undo"] as const) {
      yield* data.offerToDrop(
        part,
        Effect.sync(() => left[part]-- > 0 && dropped.push(part) > 0),
      )
    }
    while (yield* data.makeRoom);
    expect(dropped).toEqual(["undo", "undo", "jobs"])
  }),
)

test("a default that cannot be written gives way to the temporary folder", async () => {
  const s = await startServer({ files: { "home/.local": "a file" } })
  expect(s.run.stderr).toMatch(/cannot use the data folder .*Using .*bezalel-state-\d+/)
  expect(fs.readdirSync(s.at(`tmp/bezalel-state-${process.geteuid!()}`))).toHaveLength(1)
})

test("a chosen folder that cannot be used, or has a newer format, stops the start", async () => {
  const box = sandbox({ file: "" })
  const start = async (dataDir: string) => {
    const run = launch(box, ["--stdio", "--workdir", box.dir, "--data-dir", dataDir])
    run.child.stdin.end()
    return [await run.exited, run.stderr]
  }
  expect(await start("file/data")).toEqual([1, expect.stringMatching(/^bezalel: cannot use the data folder .*file/)])
  expect((await start("data"))[0]).toBe(0)
  fs.writeFileSync(join(box.at("data"), fs.readdirSync(box.at("data"))[0]!, "version"), "2\n")
  expect(await start("data")).toEqual([1, expect.stringContaining("it has format 2")])
})

test("git and search pass over a data folder in the workspace", async () => {
  const { dir } = sandbox()
  const s = await sidecar({ files: { a: "1\n" }, settings: { workdir: dir, dataDir: join(dir, "data") } })
  execFileSync("git", ["init", "-q"], { cwd: dir })
  expect(await s.ok("grep", { pattern: "1" })).toBe("a:1:1")
  expect(execFileSync("git", ["status", "--porcelain"], { cwd: dir, encoding: "utf8" })).toBe("?? a\n")
})
