import { text } from "node:stream/consumers"
import { describe, expect, it } from "vitest"
import { origin } from "../support/origin.ts"
import { launch, sandbox, startServer } from "../support/server.ts"
import { command } from "./support.ts"

it("serves metrics behind the token, with no label that a caller chose", async () => {
  const s = await startServer({ token: "t" })
  await s.text("bash", { command: "sleep 60", run_in_background: true })
  for (const name of ["view", "view", 'made"up']) await s.text(name)
  expect((await fetch(`${s.base}/metrics`)).status).toBe(401)
  const lines = (await (await fetch(`${s.base}/metrics`, { headers: { authorization: "Bearer t" } })).text())
    .trimEnd()
    .split("\n")
  expect(
    lines.filter((line) => !/^(# (HELP|TYPE) \w+ .+|\w+(\{\w+="[^"]*"(,\w+="[^"]*")*\})? [\d.e-]+)$/.test(line)),
  ).toEqual([])
  expect(lines).toEqual(
    expect.arrayContaining([
      'bezalel_tool_calls_total{tool="bash"} 1',
      'bezalel_tool_errors_total{tool="bash"} 0',
      'bezalel_tool_errors_total{tool="view"} 2',
      'bezalel_tool_calls_total{tool="unknown"} 1',
      'bezalel_tool_duration_seconds_bucket{tool="view",le="+Inf"} 2',
      "bezalel_tool_calls_in_flight 0",
      'bezalel_jobs{state="running"} 1',
      "bezalel_language_servers 0",
    ]),
  )
})

describe("traces", () => {
  const [trace, parent] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"]
  const traced = async (env: Record<string, string>) => {
    const posts: { type?: string; url?: string; key: unknown; body: string }[] = []
    const collector = await origin(async (request, response) => {
      const { url, headers } = request
      posts.push({ url, type: headers["content-type"], key: headers["x-key"], body: await text(request) })
      response.end()
    })
    const s = await startServer({
      files: { "ws/a": "private text\n" },
      env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector, ...env },
    })
    await s.text(
      "edit",
      { file_path: "a", old_string: "private test", new_string: "" },
      { headers: { traceparent: `00-${trace}-${parent}-01` } },
    )
    await s.rpc("tools/call", { name: "ls", _meta: { traceparent: `00-${"1".repeat(32)}-${parent}-01` } })
    await s.text("job_list", {}, { headers: { traceparent: `00-${trace}-${parent}-00` } })
    s.run.child.kill()
    expect(await s.run.exited).toBe(0)
    return posts
  }

  it("continue the caller's, hold no content, and are flushed at exit", async () => {
    const posts = await traced({ OTEL_EXPORTER_OTLP_PROTOCOL: "http/json", OTEL_SERVICE_NAME: "mine" })
    const resources = posts.flatMap(({ body }) => JSON.parse(body).resourceSpans)
    const spans = Object.fromEntries(
      resources.flatMap(({ scopeSpans }) => scopeSpans[0].spans).map((span) => [span.name, span]),
    )
    expect(resources[0].resource.attributes).toContainEqual({ key: "service.name", value: { stringValue: "mine" } })
    expect(spans["tools/call edit"]).toMatchObject({ traceId: trace, parentSpanId: parent, status: { code: 2 } })
    expect(spans["Workspace.change"]).toMatchObject({ traceId: trace, parentSpanId: spans["tools/call edit"].spanId })
    expect(spans["tools/call ls"].traceId).toBe("1".repeat(32))
    expect(JSON.stringify(posts)).not.toMatch(/private|job_list/)
  })

  it("go as protobuf by default, and nowhere when switched off", async () => {
    const [post] = await traced({ OTEL_EXPORTER_OTLP_HEADERS: "x-key=k" })
    expect(post).toMatchObject({
      url: "/v1/traces",
      type: "application/x-protobuf",
      key: "k",
      body: expect.stringContaining("tools/call edit"),
    })
    expect(await traced({ OTEL_SDK_DISABLED: "true" })).toEqual([])
  })
})

it("doctor shows each setting's source, hides the token, and fails for a missing server", async () => {
  const box = sandbox({ "given.yaml": "max-jobs: 7\nlsp: [{name: gone, command: no-such-server, extensions: [.x]}]" })
  const run = await command(box, ["doctor", "--config", "given.yaml", "--workdir", "ws"], {
    BEZALEL_AUTH_TOKEN: "s3cret",
  })
  expect([run.code, run.stderr]).toEqual([1, "bezalel: 1 problem found\n"])
  for (const line of [
    /max-jobs +7 +\(file .*given\.yaml\)/,
    /workdir +\S+ws +\(flag --workdir\)/,
    /auth-token +set, not shown +\(environment BEZALEL_AUTH_TOKEN\)/,
    /port +8080 +\(default\)/,
    /shell +\/\S*bash\n/,
    /gone +no-such-server +PROBLEM: not found/,
  ])
    expect(run.stdout).toMatch(line)
  expect(run.stdout).not.toMatch("s3cret")
})

describe("call", () => {
  const outcome = ({ code, stdout, stderr }) => [code, stdout + stderr]

  it("prints a result, and fails for an error, a bad token or bad JSON", async () => {
    const s = await startServer({ token: "t" })
    const call = async (args: string[], token = "t") =>
      outcome(await command(s, ["call", ...args, "--port", new URL(s.base).port], { BEZALEL_AUTH_TOKEN: token }))
    expect(await call(["bash", '{"command":"echo call"}'])).toEqual([0, "call\n"])
    expect(await call(["job_list"])).toEqual([0, "No jobs.\n"])
    expect(await call(["view"])).toEqual([1, "bezalel: Error: file_path is required\n"])
    expect(await call(["ls"], "wrong")).toEqual([1, expect.stringMatching(/HTTP 401/)])
    expect(await call(["ls", "[]"])).toEqual([1, expect.stringMatching(/must be a JSON object/)])
    expect(await call([])).toEqual([1, expect.stringMatching(/TOOL is required/)])

    const piped = launch(s, ["call", "bash", "-", "--url", s.url], { BEZALEL_AUTH_TOKEN: "t" })
    piped.child.stdin.end('{"command":"echo doctor"}')
    expect([await piped.exited, piped.stdout + piped.stderr]).toEqual([0, "doctor\n"])
  })

  it("needs none of the server's settings when it has a URL and a token", async () => {
    // This token is also a command's name, and must be read as the flag's value.
    const s = await startServer({ args: ["--auth-token", "doctor"], token: "doctor" })
    const box = sandbox({ "home/.config/bezalel/bezalel.yaml": "port: [" })
    const call = async (env = {}) => outcome(await command(box, ["call", "job_list", "--url", s.url], env))
    expect(await call({ BEZALEL_AUTH_TOKEN: "doctor", BEZALEL_WORKDIR: "gone" })).toEqual([0, "No jobs.\n"])
    expect(await call()).toEqual([1, expect.stringMatching(/not valid YAML/)])
  })
})
