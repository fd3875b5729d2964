import { readFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { spawnPiped } from "../../src/platform/piped-process.ts"
import { eventually, launch, type Sandbox, sandbox } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

const memoryToken = async (box: Sandbox) => {
  const run = launch(box, ["memory", "key", "create", "--principal", "ann"])
  await run.exited
  return run.stdout.trim()
}

const http = ["--host", "127.0.0.1", "--port", "0"]

it.each([[http], [["memory"]], [["plane", ...http]]])("%j shows neither node nor its arguments", async (words) => {
  const box = sandbox()
  const token = words[0] === "memory" ? await memoryToken(box) : ""
  const run = launch(box, words, token ? { BEZIAL_MCP_TOKEN: token } : {})
  await eventually(() => expect(run.stderr).toMatch(/listening|serving/))
  const shown = (name: string) => readFileSync(`/proc/${run.child.pid}/${name}`, "utf8").replace(/[\0\n]+$/, "")
  expect([shown("comm"), shown("cmdline")]).toEqual(["bezalel", "bezalel"])
})

it("commands, language servers and their children are killed first when memory runs out", async () => {
  const own = () => Number(readFileSync("/proc/self/oom_score_adj", "utf8"))
  const before = own()
  const higher = `${Math.min(before + 500, 1000)}`
  const show = "cat /proc/self/oom_score_adj"
  const s = await sidecar()
  for (const tty of [false, true]) expect(await s.ok("bash", { command: `${show}; true`, tty })).toBe(`${higher}\n`)
  const piped = Effect.gen(function* () {
    const child = yield* spawnPiped("/bin/sh", ["-c", `${show} >&2; true`], { cwd: "/", env: {} })
    yield* Effect.promise(() => child.ended)
    return child.stderr()
  })
  expect(await Effect.runPromise(Effect.scoped(piped))).toBe(higher)
  expect(own()).toBe(before)
})
