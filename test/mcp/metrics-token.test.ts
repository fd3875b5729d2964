import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { ADMIN_TOKEN, startPlane } from "../plane/support.ts"
import { embedServer } from "../support/embedded.ts"
import { launch, sandbox, startServer } from "../support/server.ts"

const SCRAPER = "only-for-the-scraper"
const env = { BEZALEL_METRICS_TOKEN: SCRAPER }

const status = async (url: string, token?: string, method = "GET") =>
  (await fetch(url, { method, headers: token ? { authorization: `Bearer ${token}` } : {} })).status

describe("the sidecar's metrics token", () => {
  it("opens /metrics and nothing else", async () => {
    const s = await embedServer({ token: "main", metricsToken: SCRAPER })
    const tokens = [SCRAPER, "main", "wrong", undefined]
    expect(await Promise.all(tokens.map((token) => status(`${s.base}/metrics`, token)))).toEqual([200, 200, 401, 401])
    expect(await status(s.url, SCRAPER, "POST")).toBe(401)
  })

  it("is hidden from commands, as is the key to the trace collector", async () => {
    const secrets = {
      ...env,
      OTEL_EXPORTER_OTLP_HEADERS: `a=${SCRAPER}`,
      OTEL_EXPORTER_OTLP_TRACES_HEADERS: `a=${SCRAPER}`,
    }
    const s = await startServer({ args: ["--metrics-token", SCRAPER], env: secrets })
    const seen = await s.text("bash", { command: "env; ps -o args= -p $PPID" })
    expect(seen).toContain("PATH=")
    expect(seen).not.toContain(SCRAPER)
  })

  it("comes from a file, and guards /metrics on a server without another token", async () => {
    const s = await startServer({ args: ["--metrics-token-file", "token"], files: { token: `${SCRAPER}\r\n` } })
    expect([await status(`${s.base}/metrics`, SCRAPER), await status(`${s.base}/metrics`)]).toEqual([200, 401])
  })

  it("opens no port to the network, and doctor does not show it", async () => {
    const run = launch(sandbox(), ["doctor"], env)
    await run.exited
    expect(run.stdout).toMatch(/host +127\.0\.0\.1[\s\S]*metrics-token +set, not shown/)
    expect(run.stdout).not.toContain(SCRAPER)
  })
})

it("on the plane opens /metrics and nothing else, even while the admin token is being guessed", async () => {
  const plane = await startPlane({ args: ["--metrics-token", SCRAPER] })
  const { token } = await plane.mint(["memory"])
  const metrics = `${plane.base}/metrics`
  expect([await status(metrics, ADMIN_TOKEN), await status(metrics, token), await status(metrics)]).toEqual([
    200, 401, 401,
  ])
  expect(await status(`${plane.base}/admin/agents`, SCRAPER)).toBe(401)
  expect(await status(plane.url, SCRAPER, "POST")).toBe(401)
  for (let guess = 0; guess < 20; guess++) await status(metrics, "wrong")
  expect([await status(metrics, "wrong"), await status(metrics, SCRAPER)]).toEqual([429, 200])
  if (process.platform === "linux")
    expect(readFileSync(`/proc/${plane.run.child.pid}/cmdline`, "utf8")).not.toContain(SCRAPER)
})

describe.each([
  ["sidecar", [], "BEZALEL_AUTH_TOKEN"],
  ["plane", ["plane"], "BEZALEL_ADMIN_TOKEN"],
])("the %s does not start with a metrics token", (_, command, mainToken) => {
  const refusal = async (files, variables) => {
    const run = launch(sandbox(files), [...command, "--host", "127.0.0.1", "--port", "0"], variables)
    expect(await run.exited).toBe(1)
    return run.stderr
  }

  it("that equals its main token", async () =>
    expect(await refusal({}, { ...env, [mainToken]: SCRAPER })).toContain("a token of its own"))

  it("from a config file that may have come with a project", async () =>
    expect(await refusal({ "bezalel.yaml": "metrics-token: x" }, {})).toContain("widen access with metrics-token"))
})
