import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { defineTool, makeToolbox, sidecarLayer, sidecarSettings } from "../../src/index.ts"
import { origin } from "../support/origin.ts"
import { eventually, pidIn, sandbox } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

const key = (idempotencyKey: string) => ({ idempotencyKey })

/** Servers that share a workspace and a data folder. */
const servers = () => {
  const box = sandbox()
  const settings = { workdir: box.dir, dataDir: box.at("data") }
  return { box, settings, start: (options = {}) => sidecar({ settings, ...options }) }
}

const APPEND = { command: "echo x >> ran; echo $RANDOM$$" }

it("gives a stored result, or failure, after a clean restart", async () => {
  const { start } = servers()
  const first = await start()
  const results = [await first.ok("bash", APPEND, key("a")), await first.fails("view", { file_path: "b" }, key("b"))]
  await first.close()
  const s = await start({ files: { b: "now" } })
  expect([await s.ok("bash", APPEND, key("a")), await s.fails("view", { file_path: "b" }, key("b"))]).toEqual(results)
  expect(await s.fails("bash", { command: "echo y >> ran" }, key("a"))).toMatch(/other arguments/)
  expect(s.read("ran")).toBe("x\n")
})

it("runs a call once when three live servers get it at the same time", async () => {
  const { start } = servers()
  const all = [await start(), await start(), await start()]
  const calls = Array.from({ length: 20 }, async (_, i) => {
    const args = { command: `echo ${i} >> ran; echo $RANDOM$$` }
    expect(new Set(await Promise.all(all.map((s) => s.ok("bash", args, key(`${i}`))))).size).toBe(1)
  })
  await Promise.all(calls)
  expect(all[0]!.read("ran").trim().split("\n")).toHaveLength(20)
})

it("goes on in a new folder when a command removes the data folder", async () => {
  const { start, settings } = servers()
  const first = await start()
  const early = await first.ok("bash", APPEND, key("early"))
  const remove = { command: `echo y >> ran; rm -rf ${settings.dataDir}; echo $RANDOM$$` }
  const results = [await first.ok("bash", remove, key("rm")), await first.ok("bash", APPEND, key("late"))]
  expect(await first.ok("bash", APPEND, key("early"))).toBe(early)
  await first.close()
  const s = await start()
  expect([await s.ok("bash", remove, key("rm")), await s.ok("bash", APPEND, key("late"))]).toEqual(results)
  expect(s.read("ran")).toBe("x\ny\nx\n")
})

it.each([
  ["read", "second run"],
  ["add", expect.stringMatching(/^Error: the server stopped .* not run again.* some or none of its effect/)],
])("repeats a program's own %s tool that a shutdown cut off", async (access, answer) => {
  const settings = sidecarSettings(servers().settings)
  let runs = 0
  const handler = () => (++runs === 1 ? Effect.never : Effect.succeed("second run"))
  const tool = defineTool({ name: "own", description: "", access, parameters: {}, handler })
  const embed = (use) =>
    Effect.flatMap(makeToolbox([tool], settings), (box) => use(box.call({ name: "own", args: {}, ...key("k") }))).pipe(
      Effect.scoped,
      Effect.provide(sidecarLayer(settings)),
      Effect.runPromise,
    )
  await embed((call) =>
    Effect.race(
      call,
      Effect.promise(() => eventually(() => expect(runs).toBe(1))),
    ),
  )
  for (const _ of [1, 2]) expect((await embed((call) => call)).content[0].text).toEqual(answer)
  expect(runs).toBe(access === "read" ? 2 : 1)
})

it("answers for a command that a shutdown cut off with its output so far, within the size limit", async () => {
  const { start, settings } = servers()
  const first = await start()
  const slow = { command: "echo x >> ran; seq 5000; echo $$ > pid; sleep 30" }
  first.call("bash", slow, key("k")).catch(() => {})
  await pidIn(first.at("pid"))
  await first.close()
  const s = await start({ settings: { ...settings, maxOutput: 2000 } })
  const text = await s.fails("bash", slow, key("k"))
  expect(text).toMatch(/not run again.* has ended[\s\S]*\n1\n2\n[\s\S]*\n5000\n[\s\S]*server was stopped/)
  expect([text.length <= 2000, /ask for less/.test(text), s.read("ran")]).toEqual([true, false, "x\n"])
})

it("runs a download again that a shutdown cut off, since it left nothing", async () => {
  let requests = 0
  const url = await origin((_, response) => (++requests === 1 ? response.write("half") : response.end("whole")))
  const { start } = servers()
  const first = await start()
  first.call("download", { url, file_path: "a" }, key("k")).catch(() => {})
  await eventually(() => expect(requests).toBe(1))
  await first.close()
  const s = await start()
  await s.ok("download", { url, file_path: "a" }, key("k"))
  expect([fs.readdirSync(s.dir), s.read("a")]).toEqual([["a"], "whole"])
})

it("says so when a key cannot be stored, and still runs the call once", async () => {
  const { start, box } = servers()
  const s = await start()
  fs.writeFileSync(box.at(`data/${fs.readdirSync(box.at("data"))[0]}/keys`), "in the way")
  const result = await s.ok("bash", APPEND, key("k"))
  expect(result).toMatch(/^\d+\s+\[The idempotency key could not be stored/)
  expect([await s.ok("bash", APPEND, key("k")), s.read("ran")]).toEqual([result, "x\n"])
})
