// A tool that changes anything never goes on without an argument that it was given.
import { readdirSync } from "node:fs"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { defineTool, makeToolbox, Param, sidecarTools } from "../../src/index.ts"
import { memoryTools } from "../../src/memory/tools/index.ts"
import { embedPlane } from "../plane/support.ts"
import { origin } from "../support/origin.ts"
import { sidecar } from "../support/sidecar.ts"

const changing = (tools) => tools.filter(({ listing }) => !listing.annotations.readOnlyHint).map((t) => t.listing.name)

const fromClients = {
  wait_for_previous: true,
  task_progress: "- [x] read",
  random_string: "dummy",
  toolCallId: "call_1",
  sessionId: "1",
  chatInput: "hello",
  action: "sendMessage",
  tool: "write",
}

describe("the sidecar's tools", () => {
  it("refuse an unknown argument wherever they change something", async () => {
    const s = await sidecar()
    for (const name of changing(sidecarTools))
      expect(await s.fails(name, { what_if: true })).toContain(`unknown argument what_if: ${name} takes `)
  })

  const edit = { old_string: "keep", new_string: "lost" }
  it.each([
    ["delete", { validate_only: true }, "validate_only"],
    ["delete", { action: "preview" }, "action"],
    ["delete", { constructor: 1 }, "constructor"],
    ["write", { content: "lost", overwrite: false }, "overwrite"],
    ["write", { content: "lost", after: "" }, "after"],
    ["edit", { ...edit, nth: 0 }, "nth"],
    ["multiedit", { edits: [edit, { ...edit, nth: 2 }] }, "nth"],
    ["multiedit", { edits: { ...edit, nth: 2 } }, "nth"],
    ["multiedit", { edits: JSON.stringify([{ ...edit, nth: 2 }]) }, "nth"],
    ["multiedit", { edits: [JSON.stringify({ ...edit, file_path: "b" })] }, "file_path"],
  ])("%s does nothing with %j", async (tool, args, name) => {
    const s = await sidecar({ files: { a: "keep" } })
    expect(await s.fails(tool, { file_path: "a", ...args })).toContain(`unknown argument ${name}:`)
    expect(s.read("a")).toBe("keep")
  })

  it("pass over null, and over what clients add, without a note", async () => {
    const s = await sidecar()
    expect(await s.ok("bash", { command: "echo hi", dry_run: null, ...fromClients })).toBe("hi\n")
    expect(await s.ok("job_list", fromClients)).toBe("No jobs.")
  })

  it.each(["fetch", "web_fetch", "download"])("%s sends nothing rather than another request", async (tool) => {
    const s = await sidecar()
    let requests = 0
    const url = await origin((_, response) => response.end(`request ${++requests}`))
    const args = { url, ...(tool === "download" && { file_path: "a" }) }
    for (const [name, value] of Object.entries({ method: "POST", headers: { a: "b" }, body: "x" }))
      expect(await s.fails(tool, { ...args, [name]: value })).toContain(name)
    expect([requests, readdirSync(s.dir)]).toEqual([0, []])
    await s.ok(tool, { ...args, method: "GET" })
    expect(requests).toBe(1)
  })
})

describe.each(["add", "destroy"] as const)("a library user's tool with access %s", (access) => {
  const call = (args) => {
    const steps = Param.list(Param.object({ to: Param.object({ host: Param.string("") }) }), "")
    const parameters = { steps, extra: Param.optional(Param.record("")) }
    const tool = defineTool({
      name: "deploy",
      description: "",
      access,
      parameters,
      handler: () => Effect.succeed("ran"),
    })
    const result = Effect.flatMap(makeToolbox([tool], { maxOutput: 500 }), (box) => box.call({ name: "deploy", args }))
    return Effect.runPromise(Effect.scoped(result)).then(({ content }) => content[0].text)
  }
  const steps = [{ to: { host: "a" } }]

  it("refuses an unknown argument at any depth", async () => {
    expect(await call({ steps, plan: true })).toBe(
      "Error: unknown argument plan: deploy takes steps, extra. Nothing was done.",
    )
    expect(await call({ steps: [...steps, { to: { host: "a", port: 1 } }] })).toBe(
      "Error: steps[1].to has an unknown argument port: it takes host. Nothing was done.",
    )
  })

  it("takes an object of any shape where it asks for one", async () =>
    expect(await call({ steps, extra: { any: 1 }, ...fromClients })).toBe("ran"))
})

it("holds for the memory's and the plane's own tools", async () => {
  const agent = await (await embedPlane()).mint(["memory", "connectors"])
  for (const name of [...changing(memoryTools), "connectors__execute"]) {
    const { json } = await agent.call(name, { what_if: true })
    expect(json).toMatchObject({ code: "invalid_arguments", error: expect.stringContaining("argument what_if") })
  }
  expect((await agent.memory("write", { path: "a.md", content: "x", what_if: true })).status).toBe(400)
  expect((await agent.call("bezial_list", fromClients)).json).toEqual({ documents: [] })
  expect((await agent.call("bezial_write", { path: "a.md", content: "x", ...fromClients })).json.version).toBe(1)
})
