// `notifications/cancelled` over HTTP, as clients before revision 2026-07-28 send it.
import { existsSync, writeFileSync } from "node:fs"
import { request } from "node:http"
import { text } from "node:stream/consumers"
import { Client } from "@modelcontextprotocol/sdk/client/index.js"
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import { expect, it, onTestFinished } from "vitest"
import { embedPlane } from "../plane/support.ts"
import { embedServer } from "../support/embedded.ts"
import { alive, eventually, pidIn } from "../support/server.ts"

const BOTH = "application/json, text/event-stream"
const clientInfo = { name: "test", version: "1" }
const hello = {
  jsonrpc: "2.0",
  id: 0,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo },
}
const cancel = (requestId) => ({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } })
const bash = (id, command, _meta?) => ({
  jsonrpc: "2.0",
  id,
  method: "tools/call",
  params: { name: "bash", arguments: { command }, _meta },
})
/** Writes its process id to the file `name`, and prints `name` once there is a file named go. */
const held = (name) => `echo $$ > ${name}; until [ -e go ]; do sleep 0.02; done; echo ${name}`
const inSession = (id, more = {}) => ({ headers: { "mcp-session-id": id, ...more } })
const outputOf = ({ result }) => result.content[0].text
const ended = (pid) => eventually(() => expect(alive(pid)).toBe(false))

const start = async (options?) => {
  const s = await embedServer(options)
  return { ...s, pidOf: (name) => pidIn(s.at(`ws/${name}`)), release: () => writeFileSync(s.at("ws/go"), "") }
}

it("gives each handshake a session, takes any session, and lets an allowed page read it", async () => {
  const s = await start({ allowedOrigins: ["https://app.example"] })
  const origin = "https://app.example"
  const [first, second] = [await s.post(hello, { headers: { origin } }), await s.post(hello)]
  expect(first.headers.get("mcp-session-id")).toMatch(/^[\da-f-]{36}$/)
  expect(first.headers.get("mcp-session-id")).not.toBe(second.headers.get("mcp-session-id"))
  expect(first.headers.get("access-control-expose-headers")).toBe("mcp-session-id")
  const preflight = await fetch(s.url, { method: "OPTIONS", headers: { origin } })
  expect(preflight.headers.get("access-control-allow-methods")).toContain("DELETE")

  const fromAnotherServer = inSession("never-issued")
  expect((await fetch(s.url, { method: "DELETE", ...fromAnotherServer })).status).toBe(405)
  expect(await s.text("bash", { command: "echo hi" }, fromAnotherServer)).toBe("hi\n")
})

it("cancels only the call with that id in that session", async () => {
  const s = await start()
  const mine = s.post(bash(7, held("mine")), inSession("a"))
  const others = [
    s.post(bash(7, held("other-session")), inSession("b")),
    s.post(bash(7, held("no-session"))),
    s.post(bash("7", held("other-id")), inSession("a")),
  ]
  const [pid] = await Promise.all(["mine", "other-session", "no-session", "other-id"].map(s.pidOf))
  for (const options of [{}, inSession(""), inSession("c"), inSession("a")])
    expect((await s.post(cancel(7), options)).status).toBe(202)
  expect(await (await mine).json()).toMatchObject({ id: 7, error: { code: -32800 } })
  await ended(pid)
  s.release()
  const outputs = await Promise.all(others.map(async (response) => outputOf(await (await response).json())))
  expect(outputs).toEqual(["other-session\n", "no-session\n", "other-id\n"])
})

it("forgets a cancellation that names no call", async () => {
  const s = await start()
  for (const id of [1, null, {}]) expect((await s.post(cancel(id), inSession("a"))).status).toBe(202)
  expect(await s.text("bash", { command: "echo ran" }, inSession("a"))).toBe("ran\n")
})

it("ends a cancelled call's stream without an answer, also after progress", async () => {
  const s = await start()
  const options = inSession("a", { accept: BOTH })
  const quiet = s.post(bash(1, held("quiet")), options)
  const reporting = await s.post(bash(2, held("reporting"), { progressToken: 1 }), options)
  await s.pidOf("quiet")
  await s.post([cancel(1), cancel(2)], options)
  expect([(await quiet).headers.get("content-type"), await (await quiet).text()]).toEqual(["text/event-stream", ""])
  expect(await reporting.text()).toMatch(/^(event: message\ndata: .*notifications\/progress.*\n\n)+$/)
})

it("answers the rest of a batch, and never starts a call that its own batch cancels", async () => {
  const s = await start()
  const options = inSession("a", { accept: BOTH })
  const batch = s.post([bash(1, held("one")), bash(2, held("two")), bash(3, "touch three"), cancel(3)], options)
  const [pid] = await Promise.all(["one", "two"].map(s.pidOf))
  await s.post(cancel(1), options)
  await ended(pid)
  s.release()
  expect((await (await batch).json()).map(outputOf)).toEqual(["two\n"])
  expect(existsSync(s.at("ws/three"))).toBe(false)
})

it("never starts a call whose cancellation overtook its body", async () => {
  const s = await start()
  const upload = request(s.url, { method: "POST", ...inSession("a", { expect: "100-continue" }) })
  const answer = new Promise((resolve) => upload.on("response", (response) => resolve(text(response))))
  await new Promise((resolve) => upload.on("continue", resolve))
  await s.post(cancel(1), inSession("a"))
  upload.end(JSON.stringify(bash(1, "touch ran")))
  expect(await answer).toContain("cancelled")
  expect(existsSync(s.at("ws/ran"))).toBe(false)
})

it("lets a keyed call go on, so that the retry after a client's timeout gets its result", async () => {
  const s = await start()
  const call = bash(1, `echo >> runs; ${held("keyed")}; wc -l < runs`, { "bezalel/idempotency-key": "k" })
  const first = s.post(call, inSession("a"))
  await s.pidOf("keyed")
  await s.post(cancel(1), inSession("a"))
  expect((await (await first).json()).error.code).toBe(-32800)
  s.release()
  expect(outputOf(await (await s.post({ ...call, id: 2 }, inSession("a"))).json())).toBe("keyed\n1\n")
})

const planeWithSidecar = async () => {
  const s = await start()
  return { s, plane: await embedPlane({ plane: { workspaces: [{ name: "main", url: s.url }] } }) }
}

it("on the plane, lets no agent cancel another's call, even with its session", async () => {
  const { s, plane } = await planeWithSidecar()
  const [ann, bob] = [await plane.mint(["workspace"]), await plane.mint(["workspace"])]
  const session = inSession((await ann.post(hello)).headers.get("mcp-session-id"))
  const anns = ann.post(bash(1, held("ann")), session)
  const bobs = bob.post(bash(1, held("bob")), session)
  const [pid] = await Promise.all(["bob", "ann"].map(s.pidOf))
  await bob.post(cancel(1), session)
  expect((await (await bobs).json()).error.code).toBe(-32800)
  await ended(pid)
  s.release()
  expect(outputOf(await (await anns).json())).toBe("ann\n")
})

it("on the plane, stops the command of an SDK 1 client that gives up", async () => {
  const { s, plane } = await planeWithSidecar()
  const { token } = await plane.mint(["workspace"])
  const requestInit = { headers: { authorization: `Bearer ${token}` } }
  const transport = new StreamableHTTPClientTransport(new URL(plane.url), { requestInit })
  const client = new Client(clientInfo)
  const errors: unknown[] = []
  client.onerror = (error) => errors.push(error)
  await client.connect(transport)
  onTestFinished(() => client.close())

  const stop = new AbortController()
  const call = client.callTool(bash(0, held("pid")).params, undefined, { signal: stop.signal }).catch(() => "stopped")
  const pid = await s.pidOf("pid")
  stop.abort()
  expect(await call).toBe("stopped")
  await ended(pid)
  await transport.terminateSession()
  expect(errors).toEqual([])
  await eventually(async () =>
    expect((await plane.admin("GET", "/admin/audit")).body.events[0]).toMatchObject({ outcome: "cancelled" }),
  )
})
