// Real clients, each with its documented form, against a scripted model.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, vi } from "vitest"
import { sidecarTools } from "../../src/tools/index.ts"
import { alive, eventually, pidIn } from "../support/server.ts"
import { runClient } from "./clients/run.ts"
import { subjects } from "./clients/subjects.ts"

const bash = (command: string, more = {}) => ({ name: "bash", args: { command, ...more } })
const view = (file_path: string) => ({ name: "view", args: { file_path } })
const SLEEP = "echo $$ > pid; exec sleep 600"

/** The path of a full log differs from call to call. */
const comparable = (text: string) => text.replace(/\[Full output: .*/, "").trim()

describe.each(subjects)("$name", (subject) => {
  it("works in the sidecar, with no shell of its own, and reads each result whole", async () => {
    const large = [bash("seq 20000; exit 1"), view("lines.txt"), view("japanese.txt")]
    const calls = [
      { name: "write", args: { file_path: "made.txt", content: "by the agent\n" } },
      bash(
        "seq 20000 > lines.txt; yes 吾輩は猫である。名前はまだ無い。どこで生れたかとんと見当がつかぬ。 | head -n 3000 > japanese.txt",
      ),
      ...large,
    ]
    const { box, exited, seen, server, workspace } = await runClient(subject, { transport: "http", calls })
    expect(await exited).toBe(0)
    const ours = sidecarTools.map(({ listing }) => subject.prefix + listing.name)
    expect(seen.tools.filter((name) => !subject.ownTools?.test(name)).sort()).toEqual(ours.sort())
    expect(readFileSync(join(workspace, "made.txt"), "utf8")).toBe("by the agent\n")
    expect(existsSync(join(box.dir, "made.txt"))).toBe(false)

    const read = seen.results.slice(-large.length)
    expect(read).toEqual(["Exit code 1", "Next offset", "Next offset"].map((end) => expect.stringContaining(end)))
    for (const [index, { name, args }] of large.entries())
      expect(comparable(read[index]!).includes(comparable(await server!.text(name, args))), name).toBe(true)
  })

  it("stops the command when it is interrupted", async () => {
    const calls = [bash(SLEEP)]
    const serverArgs = ["--auto-background-after", "600"]
    const { signal, workspace } = await runClient(subject, { transport: "http", calls, serverArgs })
    await vi.waitUntil(() => existsSync(join(workspace, "pid")), { timeout: 90_000 })
    const pid = await pidIn(join(workspace, "pid"))
    expect(alive(pid)).toBe(true)
    signal("SIGINT")
    await eventually(() => expect(alive(pid)).toBe(false))
  })

  it("starts the server over stdio, and leaves no job behind", async () => {
    const calls = [
      bash(SLEEP, { run_in_background: true }),
      bash('until [ -s pid ]; do sleep 0.1; done; kill -0 "$(cat pid)" && echo "running, with $XDG_STATE_HOME"'),
    ]
    const { box, exited, seen, workspace } = await runClient(subject, { transport: "stdio", calls })
    expect(await exited).toBe(0)
    expect(seen.results[1]).toContain(`running, with ${box.at("state")}`)
    const pid = await pidIn(join(workspace, "pid"))
    await eventually(() => expect(alive(pid)).toBe(false))
  })
})

const subjectNamed = (name: string) => subjects.find((subject) => subject.name === name)!

it("claude-code reads a result whole under a larger --max-output", async () => {
  const calls = [bash("seq 30000; exit 1")]
  const serverArgs = ["--max-output", "200000"]
  const { exited, seen } = await runClient(subjectNamed("claude-code"), { transport: "http", calls, serverArgs })
  expect(await exited).toBe(0)
  expect([seen.results[0]!.match(/^\d+$/gm)?.length, seen.results[0]!.includes("Exit code 1")]).toEqual([30_000, true])
})

it("codex cannot write with the apply_patch that it keeps", async () => {
  const patch = "*** Begin Patch\n*** Add File: made.txt\n+by the agent\n*** End Patch"
  const calls = [{ name: "exec", args: `text(await tools.apply_patch(${JSON.stringify(patch)}))` }]
  const ownTools = { ...subjectNamed("codex"), prefix: "functions." }
  const { box, exited, seen } = await runClient(ownTools, { transport: "http", calls })
  expect(await exited).toBe(0)
  expect(seen.results[0]).toContain("approval request failed")
  expect(existsSync(join(box.dir, "made.txt"))).toBe(false)
})
