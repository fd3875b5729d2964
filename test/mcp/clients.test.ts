import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js"
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js"
import { describe, expect, it, onTestFinished } from "vitest"
import { sidecarTools } from "../../src/tools/index.ts"
import { embedServer } from "../support/embedded.ts"
import { alive, BIN, eventually, pidIn, sandbox } from "../support/server.ts"

const info = { name: "test", version: "1" }
const clients = {
  "client 2, revision 2026-07-28": () => new Client(info, { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
  "client 2, negotiating": () => new Client(info, { versionNegotiation: { mode: "auto" } }),
  "client 2, 2025 handshake": () => new Client(info),
  "sdk 1": () => new ClientV1(info),
}

describe.each(Object.entries(clients))("%s", (label, make) => {
  const connect = async (over: string) => {
    const client = make()
    const old = client instanceof ClientV1
    const box = over === "http" ? await embedServer({ token: "t0ken" }) : sandbox()
    const transport =
      "url" in box
        ? new (old ? HttpV1 : StreamableHTTPClientTransport)(new URL(box.url), {
            requestInit: { headers: { authorization: "Bearer t0ken" } },
          })
        : new (old ? StdioV1 : StdioClientTransport)({
            command: process.execPath,
            args: [BIN, "--stdio"],
            cwd: box.dir,
            env: box.env,
            stderr: "ignore",
          })
    await client.connect(transport)
    onTestFinished(() => client.close())
    const call = (name, args, options?) =>
      old
        ? client.callTool({ name, arguments: args }, undefined, options)
        : client.callTool({ name, arguments: args }, options)
    return { client, call, box }
  }

  it.each(["http", "stdio"])("lists, calls and cancels over %s", async (over) => {
    const { client, call, box } = await connect(over)
    if (client instanceof Client)
      expect(client.getNegotiatedProtocolVersion()).toMatch(label.includes("2025") ? /^2025/ : /^2026-07-28/)
    expect((await client.listTools()).tools.map((tool) => tool.name)).toEqual(
      sidecarTools.map((tool) => tool.listing.name),
    )
    await call("write", { file_path: "a.txt", content: "héllo\n" })
    expect((await call("bash", { command: "cat a.txt" })).content).toEqual([{ type: "text", text: "héllo\n" }])
    expect(await call("view", {})).toMatchObject({ isError: true, content: [{ text: "Error: file_path is required" }] })

    const reports: { progress: number; message?: string }[] = []
    const onprogress = (report) => reports.push(report) === 2 && call("write", { file_path: "go", content: "" })
    const slow = await call("bash", { command: "echo working; until [ -e go ]; do sleep 0.05; done" }, { onprogress })
    expect(slow.content).toEqual([{ type: "text", text: "working\n" }])
    expect(reports.slice(0, 2)).toMatchObject([
      { progress: 0 },
      { progress: 1, message: expect.stringMatching(/working/) },
    ])

    const errors: unknown[] = []
    client.onerror = (error) => errors.push(error)
    const cancel = new AbortController()
    const result = call("bash", { command: "echo $$ > pid; sleep 60" }, { signal: cancel.signal }).catch(
      () => "cancelled",
    )
    const pid = await pidIn(box.at("ws/pid"))
    cancel.abort()
    expect(await result).toBe("cancelled")
    await eventually(() => expect(alive(pid)).toBe(false))
    expect((await call("bash", { command: "echo next" })).content[0].text).toBe("next\n")
    expect(errors).toEqual([])
  })
})
