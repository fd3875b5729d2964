import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, readdirSync, rmSync } from "node:fs"
import http from "node:http"
import { connect } from "node:net"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { makeBodyReader } from "../../src/mcp/body.ts"
import { listen, sendJson } from "../../src/mcp/http-server.ts"
import { untilTestEnds } from "../support/scope.ts"
import { alive, BIN, eventually, jobId, pidIn, sandbox, startServer } from "../support/server.ts"

const serve = async (handler: Parameters<typeof listen>[1]) => {
  const { port } = await untilTestEnds(listen({ host: "127.0.0.1", port: 0 }, handler, Effect.void))
  return `http://127.0.0.1:${port}/`
}

describe("large bodies", () => {
  it("are handed over one at a time, declared or chunked, while small ones pass", async () => {
    const held: Array<() => void> = []
    const readBody = makeBodyReader()
    let arrived = 0
    const url = await serve(async (_, response) => {
      arrived++
      const { length } = (await readBody(response, 2 ** 26))!
      const answer = () => sendJson(response, 200, length)
      if (length < 100) answer()
      else held.push(answer)
    })
    const large = Buffer.alloc(5 * 2 ** 20)
    const post = (body: Buffer, headers = {}) =>
      once(http.request(url, { method: "POST", headers, agent: false }).end(body), "response").then(
        async ([response]) => Number(await response.toArray()),
      )
    const all = Promise.all([post(large), post(large), post(large, { "transfer-encoding": "chunked" })])
    await eventually(() => expect(arrived).toBe(3))
    for (let turn = 1; turn <= 3; turn++) {
      await eventually(() => expect(held.length).toBeGreaterThanOrEqual(turn))
      expect(await post(Buffer.from("small"))).toBe(5)
      if (turn === 1) expect(held).toHaveLength(1)
      held[turn - 1]!()
    }
    expect(await all).toEqual([large.length, large.length, large.length])
  })
})

describe.runIf(process.platform === "linux")("a server short of descriptors", () => {
  it("still kills a job", async () => {
    const s = await startServer()
    const socket = new http.Agent({ keepAlive: true, maxSockets: 1 })
    const call = async (name: string, args: object) => {
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } })
      const [response] = await once(http.request(s.url, { method: "POST", agent: socket }).end(body), "response")
      return JSON.parse((await response.toArray()).join("")).result.content[0].text
    }
    const job_id = jobId(await call("bash", { command: "echo $$ > pid; sleep 60", run_in_background: true }))
    const pid = await pidIn(s.at("ws/pid"))
    execFileSync("prlimit", [`--pid=${s.run.child.pid}`, "--nofile=12:"])
    expect(await call("job_kill", { job_id })).toBe(`Background job ${job_id} terminated successfully`)
    expect(alive(pid)).toBe(false)
  })

  it("keeps half of them from connections", async () => {
    const box = sandbox()
    const args = ["--nofile=128:128", process.execPath, BIN, "--port", "0", "--workdir", box.dir]
    const child = spawn("prlimit", args, { cwd: box.root, env: box.env })
    onTestFinished(async () => void (child.kill() && (await once(child, "exit"))))
    let log = ""
    child.stderr.on("data", (chunk) => (log += chunk))
    const port = await eventually(() => Number(log.match(/:(\d+)\/mcp/)![1]))
    let dropped = 0
    for (let i = 0; i < 100; i++)
      connect(port, "127.0.0.1")
        .on("error", () => {})
        .on("close", () => dropped++)
    await eventually(() => expect(dropped).toBe(36))
    expect(readdirSync(`/proc/${child.pid}/fd`).length).toBeLessThan(100)
  })
})

it("converts pages after the folder that it started in was deleted and made again", async () => {
  const url = await serve((_, response) => void response.writeHead(200, { "content-type": "text/html" }).end("<h1>Up"))
  const s = await startServer()
  rmSync(s.root, { recursive: true })
  mkdirSync(s.dir, { recursive: true })
  expect(await s.text("fetch", { url })).toContain("# Up")
})
