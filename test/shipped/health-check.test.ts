// The image's health check, against real servers. A shell stands in for the container's init.
import { execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { networkInterfaces } from "node:os"
import { promisify } from "node:util"
import { describe, expect, it, onTestFinished } from "vitest"
import { BIN, client, eventually, sandbox } from "../support/server.ts"

const check = (pid: number) =>
  promisify(execFile)("bash", ["scripts/image/health-check.sh", String(pid)]).then(
    ({ stdout }) => stdout,
    ({ code }) => code,
  )

const underInit = (command: string[], env = {}, files = {}) => {
  const box = sandbox(files)
  const init = spawn("sh", ["-c", '"$@"; exit', "init", ...command], {
    cwd: box.root,
    env: { ...box.env, ...env },
    detached: true,
  })
  let log = ""
  init.stderr.on("data", (chunk) => (log += chunk))
  onTestFinished(async () => {
    process.kill(-init.pid!)
    await once(init, "close")
  })
  return { pid: init.pid!, url: () => eventually(() => log.match(/http:\S+\/mcp/)![0]) }
}

const HEALTHY = '{"status":"ok"}'
const hasIpv6 = Object.values(networkInterfaces()).some((list) => list!.some(({ address }) => address === "::1"))

describe.runIf(process.platform === "linux")("the health check", () => {
  it.each([
    ["a sidecar with its port in a flag", ["--port", "0"], {}, {}],
    [
      "a sidecar with its address in variables",
      [],
      { BEZALEL_PORT: "0", BEZALEL_HOST: hasIpv6 ? "::1" : "127.0.0.2" },
      {},
    ],
    ["a plane with its port in a config file", ["plane"], { BEZALEL_CONFIG: "c.yaml" }, { "c.yaml": "port: 0" }],
  ])("finds %s", async (_, args, env, files) => {
    const server = underInit([process.execPath, BIN, ...args], env, files)
    await server.url()
    expect(await check(server.pid)).toBe(HEALTHY)
  })

  const failing = `require("http").createServer((_, r) => r.writeHead(500).end()).listen(0, "127.0.0.1", () => console.error("http://up/mcp"))`

  it("does not ask a server that a command has started", async () => {
    const server = underInit([process.execPath, BIN, "--port", "0"], {}, { "dev.cjs": failing })
    await client(await server.url()).text("bash", { command: "exec node dev.cjs", wait_for: "up" })
    expect(await check(server.pid)).toBe(HEALTHY)
  })

  it("fails with 1 if the server answers with an error, or nothing listens", async () => {
    const server = underInit([process.execPath, "-e", failing])
    await server.url()
    expect([await check(server.pid), await check(underInit(["sleep", "60"]).pid)]).toEqual([1, 1])
  })
})
