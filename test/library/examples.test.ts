import { execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { resolve } from "node:path"
import { promisify } from "node:util"
import { describe, expect, it, onTestFinished } from "vitest"
import { client, sandbox } from "../support/server.ts"

const run = promisify(execFile)

describe("the examples, which import the built package by its name", () => {
  it("embed the server with a tool of their own", async () => {
    const { dir, env } = sandbox({ "ws/a": "12345" })
    const child = spawn(process.execPath, [resolve("examples/embed.mjs"), "0"], { cwd: dir, env })
    onTestFinished(() => void child.kill("SIGKILL"))
    const { text } = client(`${await once(child.stdout, "data")}`.trim())
    expect([await text("file_size", { file_path: "a" }), await text("bash", { command: "ls" })]).toEqual(["5", "a\n"])
    child.kill()
    expect(await once(child, "exit")).toEqual([0, null])
  })

  it("test an agent over mocked layers", async () => {
    expect((await run(process.execPath, ["examples/test-agent.mjs"])).stdout).toBe("the agent passed\n")
  })

  it("agree with the published types", async () => {
    const options = "--ignoreConfig --noEmit --strict --allowJs --skipLibCheck --module nodenext --types node".split(
      " ",
    )
    const check = run("node_modules/.bin/tsc", [...options, "examples/embed.mjs", "examples/test-agent.mjs"])
    expect((await check.catch((error) => error)).stdout).toBe("")
  })
})
