import { spawn } from "node:child_process"
import * as fs from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { alive, client, eventually, jobId, launch, pidIn, type Sandbox, sandbox } from "../support/server.ts"

const cursorOf = (text: string) => Number(text.match(/\[Cursor: (\d+)\]$/)![1])
const logPath = (text: string) => text.match(/\[Full output: (.+)\]/)![1]!
const waitFor = (name: string) => `until [ -e ${name} ]; do sleep 0.05; done`
/** Ends by itself, should a test fail with no server left to kill it. */
const bounded = (command: string) => `timeout --foreground 60 bash -c '${command}'`

const start = async (box: Sandbox, ...args: string[]) => {
  const run = launch(box, ["--host", "127.0.0.1", "--port", "0", "--workdir", box.dir, "--data-dir", "data", ...args])
  const { text } = client(await eventually(() => run.stderr.match(/http:\/\/[\d.:]+\/mcp/)![0]))
  const stop = async (signal: NodeJS.Signals = "SIGKILL") => {
    run.child.kill(signal)
    await run.exited
  }
  const job = async (command: string, more = {}) =>
    jobId(await text("bash", { command, run_in_background: true, ...more }))
  return { text, stop, job }
}

const recordsOf = (box: Sandbox) =>
  (fs.readdirSync(box.at("data"), { recursive: true }) as string[])
    .filter((name) => name.endsWith("records.jsonl"))
    .map((name) => join(box.at("data"), name))

describe("after SIGKILL", () => {
  it("a job goes on printing through two restarts, and loses and repeats nothing", async () => {
    const box = sandbox()
    const go = (name: string) => fs.writeFileSync(join(box.dir, name), "")
    const first = await start(box)
    const steps = `printf "one\\nhalf"; ${waitFor("a")}; echo way; seq 30000; touch printed; ${waitFor("b")}; echo three; ${waitFor("c")}; echo four`
    const job_id = await first.job(bounded(steps))
    const cursor = cursorOf(await first.text("job_output", { job_id, wait_for: "half" }))
    await first.stop()
    // More than a pipe holds, with no server there.
    go("a")
    await eventually(() => fs.statSync(join(box.dir, "printed")))

    const second = await start(box)
    const text = await second.text("job_output", { job_id, cursor, wait_for: "^30000$" })
    expect(text).toMatch(/^Status: running\n\nway\n1\n2\n/)
    go("b")
    const later = await second.text("job_output", { job_id, cursor: cursorOf(text), wait_for: "three" })
    expect(later).toMatch(/^Status: running\n\nthree\n\[Cursor/)
    await second.stop()

    const third = await start(box)
    expect(await third.text("job_list")).toMatch(`${job_id}  running`)
    go("c")
    expect(await third.text("job_output", { job_id, cursor: cursorOf(later), wait: true })).toBe(
      "Status: completed\n\nfour\nIts exit code is unknown, since the server was restarted while it ran.",
    )
    const numbers = Array.from({ length: 30_000 }, (_, i) => `${i + 1}\n`).join("")
    expect(fs.readFileSync(logPath(text), "utf8")).toBe(`one\nhalfway\n${numbers}three\nfour\n`)
    await third.stop("SIGTERM")
    await eventually(() => expect(fs.readdirSync(box.at("tmp"))).toEqual([]))
  })

  it("each command is listed as what became of it", async () => {
    const box = sandbox()
    const pid = (name: string) => pidIn(join(box.dir, name))
    const first = await start(box)
    const long = await first.text("bash", { command: "seq 50000" })
    const ended = await first.job("echo done; sleep 0.2; exit 3")
    await first.text("job_output", { job_id: ended, wait: true })
    const dies = await first.job("echo begun; echo $$ > dies; exec sleep 60", { wait_for: "begun" })
    const daemon = await first.job("(setsid sleep 60 & echo $! > daemon); echo $$ > bare; exec env -i sleep 60")
    const timed = await first.job("echo $$ > timed; exec sleep 60", { timeout: 3 })
    const flood = await first.job(bounded(`${waitFor("go")}; yes | head -c 20000000; echo $$ > flooded`))
    first.text("bash", { command: "echo $$ > cut; exec sleep 60" }).catch(() => {})
    const [dead, cut, timedPid, ...others] = await Promise.all(["dies", "cut", "timed", "daemon", "bare"].map(pid))
    await first.stop()
    process.kill(dead!, "SIGKILL")
    fs.writeFileSync(join(box.dir, "go"), "")
    await pid("flooded")
    fs.appendFileSync(recordsOf(box)[0]!, '\n{"id":"torn","rec')

    const second = await start(box)
    // No call is needed for a timeout to hold.
    await eventually(() => expect(alive(timedPid!)).toBe(false))
    expect(await second.text("job_output", { job_id: timed, wait: true })).toMatch(/^Status: completed \(timed out\)/)
    expect(await second.text("job_output", { job_id: ended })).toBe("Status: completed\n\ndone\nExit code 3")
    expect(await second.text("job_output", { job_id: dies })).toMatch(
      /^Status: completed \(died\)\n\nbegun\nThe server was killed while this ran/,
    )
    expect(await second.text("job_output", { job_id: flood, wait: true })).toMatch(/y\n+\.\.\. \[later output not kept/)
    expect(fs.readFileSync(logPath(long), "utf8")).toMatch(/^1\n.*\n50000\n$/s)
    const list = await second.text("job_list")
    expect(list.split("\n")).toHaveLength(6)
    expect([cut!, ...others].map(alive)).toEqual([true, true, true])
    for (const job_id of [daemon, list.match(/^(\S+) {2}running.*> cut/m)![1]])
      await second.text("job_kill", { job_id })
    expect([cut!, ...others].map(alive)).toEqual([false, false, false])
  })

  it("a process that only has a job's id is left alone", async () => {
    const box = sandbox()
    const first = await start(box)
    const ids = [await first.job("echo $$ > a; exec sleep 60"), await first.job("echo $$ > b; exec sleep 60")]
    const [reused, elsewhere] = await Promise.all(["a", "b"].map((name) => pidIn(join(box.dir, name))))
    await first.stop()
    process.kill(reused!, "SIGKILL")
    const stranger = spawn("sleep", ["60"], { detached: true })
    onTestFinished(() => void [stranger.kill(), process.kill(elsewhere!)])
    // The stranger gets the first job's id. The second job seems to be of another boot.
    const file = recordsOf(box)[0]!
    const lines = fs.readFileSync(file, "utf8").replaceAll(`"pid":${reused},`, `"pid":${stranger.pid},`).split("\n")
    const moved = (line: string) => (line.includes(ids[1]!) ? line.replace('"space":"', '"space":"other') : line)
    fs.writeFileSync(file, lines.map(moved).join("\n"))

    const second = await start(box)
    for (const job_id of ids) expect(await second.text("job_kill", { job_id })).toMatch(/already ended/)
    await second.stop("SIGTERM")
    expect([alive(stranger.pid!), alive(elsewhere!)]).toEqual([true, true])
  })

  it("a server takes over the jobs of its neighbour only once that has died", async () => {
    const box = sandbox()
    const first = await start(box)
    // The records must follow the data folder when a command removes it.
    const job_id = await first.job("exec sleep 60")
    const gone = dirname(dirname(dirname(recordsOf(box)[0]!)))
    await first.text("bash", { command: `rm -r '${gone}'` })
    await first.text("bash", { command: "true" })
    const second = await start(box)
    expect(await second.text("job_list")).toBe("No jobs.")
    await first.stop()
    expect(await second.text("job_list")).toMatch(new RegExp(`^${job_id}  running.*sleep 60$`))
  })
})
