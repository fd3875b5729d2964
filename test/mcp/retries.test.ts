import { readFileSync } from "node:fs"
import { type AddressInfo, connect, createServer } from "node:net"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import * as Fiber from "effect/Fiber"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { describe, expect, it, onTestFinished } from "vitest"
import { makeKeyStore } from "../../src/mcp/idempotency.ts"
import { embedServer } from "../support/embedded.ts"
import { origin } from "../support/origin.ts"
import { client, startServer } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

/** A proxy that cuts connections: before the request is whole, while the call runs, or in the middle of the answer. */
const lossy = async (target: string, draws: number[]) => {
  const cuts = [0, 0, 0]
  const proxy = createServer((near) => {
    const far = connect(Number(new URL(target).port), "127.0.0.1")
    let fate = 0
    const cut = (kind: number) => {
      cuts[kind]!++
      near.destroy()
      far.end()
    }
    near.on("data", (chunk) => {
      fate = draws.pop() ?? 9
      far.write(fate === 0 ? chunk.subarray(0, chunk.length - 5) : chunk)
      if (fate === 0) cut(0)
      if (fate === 1 || fate === 2) setTimeout(cut, fate * 2 - 2, 1)
    })
    far.on("data", (chunk) => {
      near.write(fate === 3 ? chunk.subarray(0, -5) : chunk)
      if (fate === 3) cut(2)
    })
    near.on("error", () => {}).on("close", () => far.end())
    far.on("error", () => {}).on("close", () => near.destroy())
  })
  await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => void proxy.close())
  return { cuts, url: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp` }
}

describe("idempotency keys", () => {
  it("make each of 400 calls take effect once, while connections drop and two clients send each", async () => {
    const s = await embedServer({ files: { "ws/edited": "END" } })
    const { url, cuts } = await lossy(s.url, fc.sample(fc.noBias(fc.nat(9)), { seed: 11, numRuns: 8000 }))
    const send = async (i: number, inHeader: boolean) => {
      const call =
        i % 2
          ? { name: "bash", arguments: { command: `echo ${i} >> ran; echo $RANDOM$$` } }
          : { name: "edit", arguments: { file_path: "edited", old_string: "END", new_string: `${i}\nEND` } }
      for (let attempt = 0; attempt < 100; attempt++) {
        const reply = await (inHeader
          ? client(url).rpc("tools/call", call, { headers: { "idempotency-key": `k${i}` } })
          : client(url).rpc("tools/call", { ...call, _meta: { "bezalel/idempotency-key": `k${i}` } })
        ).catch(() => undefined)
        if (reply) return reply.result
      }
    }
    let next = 0
    const worker = async () => {
      for (let i = next++; i < 400; i = next++) {
        const [one, two] = await Promise.all([send(i, true), send(i, false)])
        expect([one.isError, one]).toEqual([undefined, two])
      }
    }
    await Promise.all(Array.from({ length: 6 }, worker))
    const effects = ["ran", "edited"].flatMap((name) =>
      readFileSync(s.at(`ws/${name}`), "utf8")
        .match(/\d+/g)!
        .map(Number),
    )
    expect(effects.sort((a, b) => a - b)).toEqual(Array.from({ length: 400 }, (_, i) => i))
    expect(Math.min(...cuts)).toBeGreaterThan(20)
  }, 180_000)

  it("compare arguments by value, and replay a failure too", async () => {
    const s = await sidecar()
    const key = { idempotencyKey: "k" }
    const missing = await s.fails("view", { file_path: "a", limit: 1 }, key)
    s.write({ a: "now" })
    expect(await s.fails("view", { limit: 1, offset: null, file_path: "a" }, key)).toBe(missing)
    expect(await s.fails("view", { file_path: "a", limit: 2 }, key)).toMatch(/other arguments/)
    for (const idempotencyKey of ["", 7, "k".repeat(513)])
      expect(await s.fails("ls", {}, { idempotencyKey })).toMatch(/must be a string/)
  })

  it("are bounded in time, number and size, and pass progress to a call that joins", () =>
    Effect.gen(function* () {
      const ran: string[] = []
      const keys = yield* makeKeyStore({ minutes: 10, keys: 3, resultBytes: 150, running: 1 })
      const run = ({ name, onProgress }) =>
        Effect.gen(function* () {
          ran.push(name)
          if (name === "slow") yield* Effect.sleep("1 minute")
          onProgress?.({ message: name })
          return { content: [{ type: "text", text: name.repeat(60) }] }
        })
      const call = (name: string, onProgress?) => keys({ name, args: {}, idempotencyKey: name, onProgress }, run)
      const refusal = (name: string) => Effect.map(Effect.flip(call(name)), ({ reason }) => reason)

      yield* Effect.forEach(["a", "b", "b"], (name) => call(name))
      expect([yield* refusal("a"), ran]).toEqual(["resultDropped", ["a", "b"]])
      yield* Effect.forEach(["c", "d", "a"], (name) => call(name))
      yield* TestClock.adjust("10 minutes")
      yield* call("d")
      expect(ran.splice(0).join("")).toBe("abcdad")

      const first = yield* Effect.fork(call("slow"))
      yield* TestClock.adjust("1 second")
      yield* Fiber.interrupt(first)
      expect(yield* refusal("e")).toBe("tooManyRunning")
      const reports: unknown[] = []
      const second = yield* Effect.fork(call("slow", (report) => reports.push(report)))
      yield* TestClock.adjust("1 minute")
      yield* Fiber.join(second)
      expect([ran, reports]).toEqual([["slow"], [{ message: "slow" }]])
    }).pipe(Effect.scoped, Effect.provide(TestContext.TestContext), Effect.runPromise))
})

it("streams a download's progress, rising, to a client that asks", async () => {
  const url = await origin((_, response) =>
    response.writeHead(200, { "content-length": 3_000_000 }).end(Buffer.alloc(3_000_000)),
  )
  const s = await embedServer()
  const params = { name: "download", arguments: { url, file_path: "a" }, _meta: { progressToken: "p" } }
  const response = await s.post(
    { jsonrpc: "2.0", id: 1, method: "tools/call", params },
    { headers: { accept: "application/json, text/event-stream" } },
  )
  const messages = [...(await response.text()).matchAll(/^data: (.+)$/gm)].map((match) => JSON.parse(match[1]!))
  expect(messages.pop().result.content[0].text).toMatch(/3000000 bytes/)
  const done = messages.map((message) => message.params.progress)
  expect(done).toEqual([...new Set(done)].sort((a, b) => a - b))
  expect(messages.at(-1).params).toMatchObject({ progressToken: "p", progress: 3_000_000, total: 3_000_000 })
})

it("a read-only server lists and runs only the tools that change nothing", async () => {
  const s = await startServer({ args: ["--read-only"], files: { "ws/a": "kept" } })
  const names = (await s.rpc("tools/list")).result.tools.map((tool) => tool.name)
  expect(names).toEqual(expect.arrayContaining(["view", "ls", "glob", "grep", "fetch"]))
  for (const name of ["bash", "job_kill", "job_input", "write", "edit", "multiedit", "delete", "download"]) {
    expect(names).not.toContain(name)
    expect(await s.text(name, { file_path: "a" })).toBe(
      `Error: ${name} is not available: this server is read-only (--read-only).`,
    )
  }
  expect(await s.text("view", { file_path: "a" })).toMatch(/kept/)
})
