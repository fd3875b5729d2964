import { readdirSync } from "node:fs"
import { request } from "node:http"
import { describe, expect, it } from "vitest"
import { embedServer } from "../support/embedded.ts"
import { alive, client, eventually, pidIn, startServer } from "../support/server.ts"

const message = (method: string, params?: object, id: unknown = 1) => ({ jsonrpc: "2.0", id, method, params })
const bash = (command: string, id: unknown = 1) => message("tools/call", { name: "bash", arguments: { command } }, id)

/** `fetch` will not send a Host header of our choosing, or omit Accept. */
const raw = (url: string, headers: Record<string, string>, body: string | Buffer) =>
  new Promise<{ status?: number; type?: string }>((resolve, reject) =>
    request(url, { method: "POST", headers, agent: false }, (response) =>
      resolve({ status: response.resume().statusCode, type: response.headers["content-type"] }),
    )
      .on("error", reject)
      .end(body),
  )

describe("the HTTP endpoint", () => {
  it("answers in plain JSON unless the client takes only a stream", async () => {
    const s = await embedServer()
    const ping = JSON.stringify(message("ping"))
    expect(await raw(s.url, {}, ping)).toEqual({ status: 200, type: "application/json" })
    expect((await raw(s.url, { accept: "application/json, text/event-stream" }, ping)).type).toBe("application/json")
    expect((await raw(s.url, { accept: "text/event-stream" }, ping)).type).toBe("text/event-stream")
  })

  it("agrees to each earlier revision, and keeps clients with equal ids apart", async () => {
    const s = await embedServer()
    for (const protocolVersion of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
      const { result } = await s.rpc("initialize", {
        protocolVersion,
        capabilities: {},
        clientInfo: { name: "c", version: "1" },
      })
      expect(result).toMatchObject({ protocolVersion, serverInfo: { name: "bezalel" } })
    }
    const texts = await Promise.all([3, 2, 1].map((n) => s.text("bash", { command: `sleep 0.${n}; echo ${n}` })))
    expect(texts).toEqual(["3\n", "2\n", "1\n"])
    const batch = await (
      await s.post([
        bash("echo a", "x"),
        { jsonrpc: "2.0", method: "notifications/initialized" },
        message("ping", {}, 0),
      ])
    ).json()
    expect(batch.map(({ id }) => id).sort()).toEqual([0, "x"])
  })

  it("refuses a body that is not UTF-8, rather than run it with U+FFFD", async () => {
    const s = await embedServer()
    const { status } = await raw(s.url, {}, Buffer.from(JSON.stringify(bash("touch é")), "latin1"))
    expect([status, readdirSync(s.dir)]).toEqual([400, []])
  })

  it("refuses what is not MCP, with the cause", async () => {
    const s = await embedServer()
    const outcome = async (response: Promise<Response>) => [
      (await response).status,
      (await (await response).json()).error.code,
    ]
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    }
    const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "view" }
    expect(await outcome(s.post("{"))).toEqual([400, -32700])
    expect(await outcome(s.post({ hello: 1 }))).toEqual([400, -32600])
    expect(await outcome(s.post(message("nope")))).toEqual([200, -32601])
    expect(await outcome(s.post(message("ping"), { headers: { "mcp-protocol-version": "1999-01-01" } }))).toEqual([
      400, -32600,
    ])
    expect(await outcome(s.post(message("tools/call", { name: "bash", _meta }), { headers }))).toEqual([400, -32020])
    expect(await outcome(fetch(s.url))).toEqual([405, -32600])
    expect((await fetch(`${s.base}/other`)).status).toBe(404)
  })

  it("takes a body of 64 MiB and no more, however it is framed", async () => {
    const s = await embedServer()
    const padded = (size: number) => JSON.stringify(message("ping")).padEnd(size)
    const keepAlive = { connection: "keep-alive" }
    expect((await raw(s.url, keepAlive, padded(64 * 2 ** 20))).status).toBe(200)
    expect((await raw(s.url, keepAlive, padded(64 * 2 ** 20 + 1))).status).toBe(413)
    expect((await raw(s.url, { ...keepAlive, "transfer-encoding": "chunked" }, padded(65 * 2 ** 20))).status).toBe(413)
  })

  it("guards /mcp with the token, which no command or log sees", async () => {
    const s = await startServer({
      args: ["--auth-token", "s3cret-flag", "--log-level", "debug"],
      token: "s3cret-env",
      env: { KEEP: "yes" },
    })
    for (const token of [undefined, "s3cret-env", "s3cret-fla"])
      expect((await client(s.url, token).post(message("ping"))).status).toBe(401)
    expect(await (await fetch(`${s.base}/health`)).text()).toBe('{"status":"ok"}')
    const seen = await client(s.url, "s3cret-flag").text("bash", { command: "env; cat /proc/$PPID/cmdline # private" })
    expect(seen).toMatch(/^KEEP=yes$/m)
    await eventually(() => expect(s.run.stderr).toMatch(/DEBUG call tool="bash"/))
    expect(seen + s.run.stderr).not.toMatch(/s3cret|BEZALEL_|private/)
  })

  it("keeps out web pages that are not allowed", async () => {
    const s = await embedServer({ allowedOrigins: ["https://app.example"] })
    const status = async (headers: Record<string, string>) =>
      (await raw(s.url, headers, JSON.stringify(message("ping")))).status
    for (const origin of ["https://other.example", "null", "http://localhost:1"])
      expect(await status({ origin })).toBe(403)
    for (const origin of [s.base, "https://app.example"]) expect(await status({ origin })).toBe(200)
    for (const host of ["rebound.example", "127.0.0.1.example:80"]) expect(await status({ host })).toBe(403)
    for (const host of ["localhost:9", "[::1]:9"]) expect(await status({ host })).toBe(200)
    const preflight = await fetch(s.url, { method: "OPTIONS", headers: { origin: "https://app.example" } })
    expect([preflight.status, preflight.headers.get("access-control-allow-origin")]).toEqual([
      204,
      "https://app.example",
    ])
  })

  it("kills the command of a request that is closed", async () => {
    const s = await embedServer()
    const cancel = new AbortController()
    s.post(bash("echo $$ > pid; sleep 60"), { signal: cancel.signal }).catch(() => {})
    const pid = await pidIn(s.at("ws/pid"))
    cancel.abort()
    await eventually(() => expect(alive(pid)).toBe(false))
  })

  it("on SIGTERM answers every call in flight, ends the jobs, cleans up and exits 0", async () => {
    const s = await startServer({ args: ["--log-format", "json"] })
    await s.text("bash", { command: "seq 90000; trap '' TERM; echo $$ > job; sleep 60", run_in_background: true })
    const short = s.text("bash", { command: "echo $$ > short; until [ -e go ]; do sleep 0.05; done; echo finished" })
    const long = s.text("bash", { command: "echo $$ > long; sleep 0.5; touch go; sleep 60" })
    const pids = await Promise.all(["job", "short", "long"].map((name) => pidIn(s.at(`ws/${name}`))))
    s.run.child.kill()
    expect(await short).toBe("finished\n")
    s.run.child.kill()
    await expect(fetch(`${s.base}/health`).then((response) => response.ok || Promise.reject())).rejects.toBeDefined()
    expect(await long).toMatch(/^Error: the server is shutting down/)
    expect([await s.run.exited, pids.filter(alive), readdirSync(s.at("tmp"))]).toEqual([0, [], []])
    expect(
      s.run.stderr
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).level),
    ).toEqual(["warn", "info", "info"])
  })
})
