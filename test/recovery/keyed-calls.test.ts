import * as fs from "node:fs"
import { describe, expect, it } from "vitest"
import { eventually, jobId, pidIn, sandbox } from "../support/server.ts"
import { canMount, serverIn, smallDisk } from "./servers.ts"

const SLOW = { command: "echo x >> ran; echo step $((40 + 2)); echo $$ > pid; exec sleep 30" }

it("answers a repeat that waits on a second server with the command's job, when the first is killed", async () => {
  const box = sandbox()
  const [first, second] = await Promise.all([serverIn(box), serverIn(box)])
  first.call("bash", SLOW, "k").catch(() => {})
  await pidIn(box.at("ws/pid"))
  const repeat = second.call("bash", SLOW, "k")
  await first.call("ls")
  await first.stop("SIGKILL")
  expect(await repeat).toMatch(/^Error: the server stopped .* not run again.* still running[\s\S]*step 42/)
  expect(await second.call("job_kill", { job_id: jobId(await repeat) })).toMatch(/terminated successfully$/)
  expect(await second.call("bash", SLOW, "k")).toMatch(/has ended[\s\S]*step 42/)
  expect(fs.readFileSync(box.at("ws/ran"), "utf8")).toBe("x\n")
})

describe.runIf(canMount)("on a full disk", () => {
  it.each([
    ["has stored keys before", 1],
    ["gets its first key", 0],
  ])("a server that %s runs a keyed rm, once", async (_, earlierCalls) => {
    const box = sandbox()
    const disk = await smallDisk(box, 2)
    const first = await serverIn(box, disk.enter)
    if (earlierCalls) await first.call("write", { file_path: "a", content: "" }, "early")
    disk.fill()
    const stuck = { command: "echo $$ >> ran; until [ -e go ] || [ ! -e ran ]; do sleep 0.05; done" }
    first.call("bash", stuck, "stuck").catch(() => {})
    await pidIn(box.at("ws/ran"))
    disk.fill()
    await first.stop("SIGKILL")
    fs.writeFileSync(box.at("ws/go"), "")

    const second = await serverIn(box, disk.enter)
    disk.fill()
    expect(await second.call("bash", stuck, "stuck")).toMatch(/^Error: the server stopped .* not run again/)
    const remove = { command: `echo rm >> ran; rm ${box.at("data/filler")}; echo $RANDOM$$` }
    const result = await second.call("bash", remove, "rm")
    await eventually(() => expect(fs.existsSync(`${disk.outside}/filler`)).toBe(false))
    await second.stop("SIGKILL")
    expect(await (await serverIn(box, disk.enter)).call("bash", remove, "rm")).toBe(result)
    expect(fs.readFileSync(box.at("ws/ran"), "utf8")).toMatch(/^\d+\nrm\n$/)
  })
})
