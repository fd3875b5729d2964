// Over stdio, jobs end when the client exits, however it does.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync, readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { expect, it, onTestFinished } from "vitest"
import { command } from "../cli/support.ts"
import { alive, BIN, eventually, pidIn, type Sandbox, sandbox, startServer } from "../support/server.ts"

const sleeper = (name: string) => `sh -c 'echo $$ > ${name}.pid; exec sleep 60'`

const JOBS = {
  plain: { command: sleeper("plain") },
  stubborn: { command: `trap '' TERM; ${sleeper("stubborn")}` },
  daemon: { command: `(setsid ${sleeper("daemon")} &)` },
  bare: { command: `exec env -i ${sleeper("bare")}` },
  terminal: { command: `trap '' HUP; ${sleeper("terminal")}`, tty: true },
}

/** `script` starts the server, whose command is "$@". This process holds its input, and outlives the script. */
const start = (box: Sandbox, script: string) => {
  const args = ["-c", script, "client", process.execPath, BIN, "--stdio", "--workdir", box.dir]
  const child = spawn("/bin/sh", args, { env: box.env, detached: true, stdio: ["ignore", "pipe", "ignore", "pipe"] })
  const input = child.stdio[3] as NodeJS.WritableStream
  input.on("error", () => {})
  onTestFinished(() => void input.end())
  const answers = createInterface(child.stdout!)
  const call = async (name: string, args: object): Promise<string> => {
    input.write(
      `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } })}\n`,
    )
    return JSON.parse((await once(answers, "line"))[0]).result.content[0].text
  }
  return { child, input, call }
}

type Started = ReturnType<typeof start>

const DIRECT = 'exec "$@" <&3'
const kill = ({ child }: Started) => child.kill("SIGKILL")

const childrenOf = (pid: number) =>
  readdirSync(`/proc/${pid}/task`).flatMap((task) =>
    readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean).map(Number),
  )

it.each<[string, string, (started: Started) => unknown]>([
  ["closes the input", DIRECT, ({ input }) => input.end()],
  ["sends TERM", DIRECT, ({ child }) => child.kill("SIGTERM")],
  ["kills the server's group", DIRECT, ({ child }) => process.kill(-child.pid!, "SIGKILL")],
  ["dies while the input stays open", '"$@" <&3 & wait', kill],
  ["dies behind a wrapper", `sh -c '"$@"; exit' wrapper "$@" <&3 & wait`, kill],
])("ends every job, and leaves no process, when the client %s", async (_, script, exit) => {
  const box = sandbox()
  const started = start(box, script)
  const server = Number(await started.call("bash", { command: "echo $PPID" }))
  for (const job of Object.values(JOBS)) await started.call("bash", { ...job, run_in_background: true })
  const jobs = await Promise.all(Object.keys(JOBS).map((name) => pidIn(box.at(`ws/${name}.pid`))))
  await started.call("bash", { command: "sleep 0.1" })
  expect(jobs.filter(alive)).toEqual(jobs)
  const all = [server, ...childrenOf(server), ...jobs]
  exit(started)
  await eventually(() => expect(all.filter(alive)).toEqual([]))
})

it("ends the jobs that a killed stdio server took over, and none of a server beside it", async () => {
  const [old, beside] = [await startServer(), await startServer()]
  for (const server of [old, beside]) await server.text("bash", { ...JOBS.plain, run_in_background: true })
  const [taken, other] = [await pidIn(old.at("ws/plain.pid")), await pidIn(beside.at("ws/plain.pid"))]
  old.run.child.kill("SIGKILL")
  await old.run.exited

  const started = start(old, DIRECT)
  expect(await started.call("job_list", {})).toContain("running")
  kill(started)
  await eventually(() => expect(alive(taken)).toBe(false))
  expect(alive(other)).toBe(true)
})

it("ends a command by its marker, as when the server died before it had noted the id", async () => {
  const marker = `BZL_TEST${process.pid}`
  const child = spawn("/bin/sleep", ["60"], { env: { [marker]: "1" }, detached: true })
  onTestFinished(() => void child.kill("SIGKILL"))
  const exited = once(child, "exit")
  expect((await command(sandbox(), ["end-jobs", JSON.stringify([{ marker: `${marker}=1` }])])).stderr).toBe("")
  expect(await exited).toEqual([null, "SIGTERM"])
})

it.each(["[", "[{}]", '[{"marker":""}]'])("end-jobs refuses %s", async (trees) => {
  const { code, stderr } = await command(sandbox(), ["end-jobs", trees])
  expect([code, stderr]).toEqual([1, expect.stringContaining("TREES is not as a server writes it")])
})
