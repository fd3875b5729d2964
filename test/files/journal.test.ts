// What recovery does beside other writers and other servers, and what it says of a keyed call.
import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { describe, expect, test } from "vitest"
import { DataFolderLive } from "../../src/layers/data-folder/index.ts"
import { WorkspaceLive } from "../../src/layers/files/index.ts"
import { sidecarSettings } from "../../src/layers/sidecar.ts"
import { FileSystemLive } from "../../src/platform/file-system.ts"
import { DataFolder } from "../../src/services/data-folder.ts"
import { Workspace } from "../../src/services/files.ts"
import { Settings } from "../../src/services/settings.ts"
import { eventually, launch, startServer } from "../support/server.ts"
import { faultAt, keyed, site } from "./faults.ts"
import { empty, unified, workspace } from "./support.ts"
import { carryOut, type Order } from "./trees.ts"

const write = (path: string, content = "new"): Order => ["Write", path, { content }]
const BEFORE_THE_END = /^journal write m$/
const HOUR = 3_600_000

const crash = async (s, orders: Array<Order>, moment = BEFORE_THE_END) => {
  await s.serve((ws) => Effect.ignore(keyed("key", carryOut(ws, orders))), { fault: faultAt("dies", moment) })
  // A killed server would have logged nothing.
  s.log.length = 0
}
const outcome = (s, options = {}) => s.serve((ws) => ws.outcomeOf("key"), options)
const read = (s, name: string) => fs.readFileSync(s.at(name), "utf8")
const backups = (s) => Object.keys(s.tree()).filter((name) => name.includes(".bezalel-"))

describe("what another wrote after the crash stays", () => {
  test.each<[string, Order, string, Array<string>]>([
    ["replaced", write("a"), "a", ["old a"]],
    ["removed", ["Remove", "a"], "a", ["old a"]],
    ["created", write("n/new"), "n/new", []],
    ["written in place", write("hard"), "hard", []],
    ["moved", ["Move", "a", { to: "z" }], "a", []],
  ])("in a file that was %s", async (_, order, name, kept) => {
    const s = site()
    await crash(s, [write("b"), order, write("c")])
    fs.writeFileSync(s.at(name), "mine")
    expect([await outcome(s), await outcome(s)]).toEqual(["unknown", "unknown"])
    expect([name, "b", "c"].map((file) => read(s, file))).toEqual(["mine", "old b", "old c"])
    expect(backups(s).map((backup) => read(s, backup))).toEqual(kept)
    expect(s.log).toEqual([
      expect.stringMatching(`except for these: ${name}.*another process wrote to it.*${backups(s)}`),
    ])
  })

  test("in a file that the change had not reached", async () => {
    const s = site()
    await crash(s, [write("a"), write("b")], /^rename .*\/b$/)
    fs.writeFileSync(s.at("other"), "mine")
    fs.renameSync(s.at("other"), s.at("b"))
    expect([await outcome(s), read(s, "a"), read(s, "b"), backups(s)]).toEqual(["absent", "old a", "mine", []])
  })

  test("after an edit of one file, which counts as made", async () => {
    const s = site()
    await crash(s, [write("a")])
    fs.appendFileSync(s.at("a"), " mine")
    expect([await outcome(s), read(s, "a"), backups(s)]).toEqual(["made", "new mine", []])
  })

  test("at the end of a file that was about to grow in place", async () => {
    const s = site()
    await crash(s, [write("hard", "old hard, and much more")], /^open .*hard$/)
    fs.appendFileSync(s.at("hard"), "!")
    expect([await outcome(s), read(s, "hard")]).toEqual(["unknown", "old hard!"])
  })

  test("in a new folder", async () => {
    const s = site()
    await crash(s, [write("n/new"), write("a")])
    fs.writeFileSync(s.at("n/mine"), "")
    expect([await outcome(s), fs.readdirSync(s.at("n"))]).toEqual(["absent", ["mine"]])
  })
})

test("a patch to a real server that is killed is whole or absent once the next one listens", async () => {
  const names = Array.from({ length: 200 }, (_, i) => `f${i}`)
  const s = await startServer({ files: Object.fromEntries(names.map((name) => [`ws/${name}`, "1\n"])) })
  const content = (name: string) => fs.readFileSync(`${s.dir}/${name}`, "utf8")
  const patch = names.map((name) => unified(name, "@@ -1 +1 @@\n-1\n+2")).join("")
  const call = s.text("apply_patch", { patch }).catch(() => "killed")
  for (const end = Date.now() + 30_000; content("f20") === "1\n" && Date.now() < end; ) await new Promise(setImmediate)
  s.run.child.kill("SIGKILL")
  await Promise.all([call, s.run.exited])
  expect(content("f20")).toBe("2\n")
  const next = launch(s, ["--host", "127.0.0.1", "--port", "0", "--workdir", s.dir])
  await eventually(() => expect(next.stderr).toMatch(/http:/))
  expect([new Set(names.map(content)).size, fs.readdirSync(s.dir).length]).toEqual([1, names.length])
})

test("a change whose backup was removed is not called absent", async () => {
  const s = site()
  await crash(s, [write("a"), write("b")])
  for (const backup of backups(s)) fs.rmSync(s.at(backup))
  expect([await outcome(s), read(s, "a")]).toEqual(["unknown", "new"])
})

test("a damaged copy is not written over a file", async () => {
  const s = site()
  await crash(s, [write("hard")])
  for (const name of s.journalFiles().filter((file) => file.includes("copy-"))) fs.truncateSync(`${s.dataDir}/${name}`)
  expect([await outcome(s), read(s, "hard")]).toEqual(["unknown", "new"])
})

test("a read-only server leaves a half-made change, and says so", async () => {
  const s = site()
  await crash(s, [write("a"), write("b")], /^rename .*\/b$/)
  const half = s.tree()
  expect([await outcome(s, { readOnly: true }), s.tree()]).toEqual(["unknown", half])
  expect(s.log[0]).toMatch(/read-only server does not recover/)
})

describe("the outcome of a keyed call", () => {
  test("lasts through restarts, and other changes", async () => {
    const s = site()
    await s.serve((ws) => keyed("key", carryOut(ws, [write("a")])))
    for (const content of ["1", "2"]) await s.serve((ws) => keyed(content, carryOut(ws, [write("b", content)])))
    expect([await outcome(s), await s.serve((ws) => ws.outcomeOf("other"))]).toEqual(["made", "absent"])
  })

  test("is found by a server that ran all the time", async () => {
    const s = site()
    const before = s.tree()
    const found = await s.serve((ws) =>
      Effect.zipRight(
        Effect.promise(() => crash(s, [write("a"), write("b")])),
        ws.outcomeOf("key"),
      ),
    )
    expect([found, s.tree()]).toEqual(["absent", before])
  })

  test("is made while a second commit has not taken back the first", async () => {
    for (let step = 0, struck = true; struck; step += 3) {
      const s = site()
      const death = faultAt("dies", step)
      let isSecond = false
      const both = (ws) =>
        carryOut(ws, [write("a"), write("b")]).pipe(
          Effect.tap(() => (isSecond = true)),
          Effect.zipRight(carryOut(ws, [write("a", "old a"), write("b", "old b")], true)),
        )
      await s.serve((ws) => Effect.ignore(keyed("key", both(ws))), {
        fault: (op) => (isSecond ? death(op) : undefined),
      })
      expect([
        ["made", "new", "new"],
        ["absent", "old a", "old b"],
      ]).toContainEqual([await outcome(s), read(s, "a"), read(s, "b")])
      struck = death.struck !== undefined
      if (!struck) expect(await outcome(s)).toBe("absent")
    }
  })

  test("is not absent where a record may be lost: after a reboot, or a day", async () => {
    const s = site()
    await s.serve((ws) => keyed("other", carryOut(ws, [write("a")])))
    const journal = { bootId: () => "another" }
    const ask = (key: string, age: number, options = {}) =>
      s.serve((ws) => ws.outcomeOf(key, Date.now() - age), options)
    expect([await ask("key", 0, { journal }), await ask("other", 0, { journal })]).toEqual(["unknown", "made"])
    expect([await ask("key", 23 * HOUR), await ask("key", 25 * HOUR)]).toEqual(["absent", "unknown"])
  })

  test("is removed after a day", async () => {
    const s = site()
    await s.serve((ws) => keyed("key", carryOut(ws, [write("a")])))
    const path = `${s.dataDir}/${s.journalFiles()[0]}`
    fs.renameSync(path, path.replace(/outcomes-\d+/, `outcomes-${Date.now() - 25 * HOUR}`))
    await s.serve((ws) => carryOut(ws, [write("b")]))
    expect(s.journalFiles()).toEqual([])
  })
})

test("a server that starts leaves the download of a live one alone", async () => {
  const s = site()
  const body = Stream.tap(Stream.make(Buffer.from("body")), () => Effect.promise(() => s.serve(() => Effect.void)))
  await s.serve((ws) => ws.receive("a", body))
  expect(read(s, "a")).toBe("body")
})

test("servers that start together are both ready only after the recovery", async () => {
  const s = site()
  const before = s.tree()
  await crash(
    s,
    [..."abcdefgh"].map((name) => write(`n/${name}/x`)),
  )
  expect(await Promise.all([1, 2].map(() => s.serve(() => Effect.sync(s.tree))))).toEqual([before, before])
})

test("changes are recorded again after a command has removed the data folder", async () => {
  const s = site()
  const death = faultAt("dies", /^rename .*\/c$/)
  const changes = (ws) =>
    carryOut(ws, [write("a")]).pipe(
      Effect.tap(() => empty(s.dataDir)),
      Effect.zipRight(Effect.ignore(carryOut(ws, [write("b"), write("c")]))),
    )
  await s.serve(changes, { fault: death })
  expect(read(s, "b")).toBe("new")
  await s.serve(() => Effect.void)
  expect([read(s, "a"), read(s, "b"), backups(s), s.journalFiles()]).toEqual(["new", "old b", [], []])
})

test("on a full disk, other data makes way for the record", async () => {
  const s = site()
  let drops = 0
  const drop = Effect.sync(() => ++drops > 0)
  const offering = Effect.flatMap(DataFolder, (data) => data.offerToDrop("undo", drop))
  const dataFolder = Layer.provideMerge(Layer.scopedDiscard(offering), DataFolderLive)
  const fault = (operation) => (operation.startsWith("journal write") && drops < 2 ? "ENOSPC" : undefined)
  await s.serve((ws) => carryOut(ws, [write("a")]), { fault, dataFolder })
  expect([read(s, "a"), drops]).toEqual(["new", 2])
})

const inSmallDisk = (folder: string, ...command: Array<string>) =>
  spawnSync(
    "unshare",
    [
      "--user",
      "--map-root-user",
      "--mount",
      "sh",
      "-c",
      'mount -t tmpfs -o size=2m none "$0" && exec "$@"',
      folder,
      ...command,
    ],
    { encoding: "utf8", timeout: 50_000 },
  )

test("delete works on a disk that is really full", (context) => {
  const s = site()
  if (inSmallDisk(s.dir, "true").status !== 0) context.skip()
  const { stdout, stderr } = inSmallDisk(s.dir, process.execPath, "test/files/full-disk.mjs", s.dir)
  expect(stdout.trim().split("\n"), stderr).toEqual([
    expect.stringMatching(/^Error: cannot write a: .*no space left/),
    expect.stringMatching(/^Deleted directory: tree/),
    expect.stringMatching(/^Deleted file: filler/),
    expect.stringMatching(/^Updated a/),
    "a",
  ])
})

test("the layer works without a data folder, as a program may compose it", async () => {
  const s = site()
  const layer = Layer.provide(WorkspaceLive, [
    FileSystemLive,
    Layer.succeed(Settings, sidecarSettings({ workdir: s.dir })),
  ])
  const before = s.tree()
  const work = Effect.flatMap(Workspace, (ws) =>
    Effect.isFailure(carryOut(ws, [write("hard"), write("a"), ["Remove", "d"]])),
  )
  expect([await Effect.runPromise(Effect.provide(work, layer)), s.tree()]).toEqual([true, before])
})

test("large changes take turns, and smaller ones pass them", async () => {
  const w = await workspace({ files: { large1: "", large2: "", medium: "", small: "1" } })
  for (const [name, mebibytes] of Object.entries({ large1: 17, large2: 17, medium: 2 }))
    fs.truncateSync(w.at(name), mebibytes * 2 ** 20)
  const order: Array<string> = []
  await w.run((ws) =>
    Effect.gen(function* () {
      const reading = (path: string, meanwhile: Effect.Effect<unknown, unknown> = Effect.void) =>
        ws.change([{ path }], ([entry]) =>
          entry.read.pipe(
            Effect.tap(() => order.push(path)),
            Effect.zipRight(meanwhile),
            Effect.as({ changes: [] }),
          ),
        )
      let second: Fiber.Fiber<unknown, unknown>
      const others = Effect.gen(function* () {
        const cancelled = yield* Effect.forkDaemon(reading("large2"))
        yield* reading("medium")
        yield* Fiber.interrupt(cancelled)
        second = yield* Effect.forkDaemon(reading("large2"))
        yield* reading("small")
        yield* Effect.sleep(100)
        order.push("end of large1")
      })
      yield* reading("large1", others)
      yield* Fiber.join(second!)
    }),
  )
  expect(order).toEqual(["large1", "medium", "small", "end of large1", "large2"])
})
