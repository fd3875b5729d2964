// What forwarding adds to a call, with 1,000 agents and 100 workspaces. Run `npm run build` first.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import http from "node:http"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { json } from "node:stream/consumers"
import { overHttp } from "./subjects.mjs"

const [AGENTS, WORKSPACES, WARM_UP, CALLS] = [1000, 100, 1000, 2000]
const ADMIN = "bench-admin-token-0123456789abcdef"

const dir = mkdtempSync(join(tmpdir(), "bezalel-bench-"))
const program = [process.execPath, resolve("dist/bin/bezalel.js")]
const address = ["--host", "127.0.0.1", "--port", "{port}"]
const env = { PATH: process.env.PATH, HOME: dir, BEZALEL_ADMIN_TOKEN: ADMIN }
const agent = new http.Agent({ keepAlive: true })

const post = (port, path, token, body) =>
  new Promise((resolve, reject) => {
    const headers = { "content-type": "application/json", accept: "application/json", authorization: `Bearer ${token}` }
    http
      .request({ host: "127.0.0.1", port, path, method: "POST", agent, headers }, (answer) => resolve(json(answer)))
      .on("error", reject)
      .end(JSON.stringify(body))
  })

const timed = async (port, token) => {
  const params = { name: "view", arguments: { file_path: "note.txt" } }
  const start = performance.now()
  const answer = await post(port, "/mcp", token, { jsonrpc: "2.0", id: 1, method: "tools/call", params })
  const ms = performance.now() - start
  if (!answer.result?.content[0].text.includes("hello")) throw new Error(JSON.stringify(answer))
  return ms
}

const median = (times) => times.slice(WARM_UP).sort((a, b) => a - b)[CALLS / 2]

const servers = []
try {
  writeFileSync(join(dir, "note.txt"), "hello\n")
  const sidecar = await overHttp([...program, ...address, "--workdir", dir], { cwd: dir, env })
  servers.push(sidecar)
  const url = `http://127.0.0.1:${sidecar.port}/mcp`
  const workspaces = Array.from({ length: WORKSPACES }, (_, index) => ({ name: `w${index}`, url }))
  const plans = { bench: { allowances: { tool_calls: { limit: 1e6, per: "day" } } } }
  const config = join(dir, "plane.json")
  writeFileSync(config, JSON.stringify({ plane: { workspaces, plans } }))
  const state = ["--state-dir", join(dir, "state"), "--config", config]
  const plane = await overHttp([...program, "plane", ...address, ...state], { cwd: dir, env })
  servers.push(plane)

  const tokens = []
  for (let index = 0; index < AGENTS; index++) {
    const request = { name: `a${index}`, scopes: ["workspace"], workspace: `w${index % WORKSPACES}` }
    tokens.push((await post(plane.port, "/admin/agents", ADMIN, request)).token)
  }
  const times = { direct: [], forwarded: [] }
  for (let index = 0; index < WARM_UP + CALLS; index++) {
    times.direct.push(await timed(sidecar.port, "none"))
    times.forwarded.push(await timed(plane.port, tokens[index % AGENTS]))
  }
  const [direct, forwarded] = [median(times.direct), median(times.forwarded)]
  const ms = (value) => `${value.toFixed(2)} ms`
  console.log(`median of ${CALLS}: direct ${ms(direct)}, forwarded ${ms(forwarded)}, added ${ms(forwarded - direct)}`)
} finally {
  agent.destroy()
  await Promise.all(servers.map((server) => server.stop()))
  rmSync(dir, { recursive: true, force: true })
}
