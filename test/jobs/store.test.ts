import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { it } from "@effect/vitest"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import * as Layer from "effect/Layer"
import * as TestClock from "effect/TestClock"
import { expect, test } from "vitest"
import { Budget } from "../../src/domain/budget/budget.ts"
import { OutputLog } from "../../src/layers/jobs/output-log.ts"
import { RunFolder } from "../../src/layers/jobs/run-folder.ts"
import { Spool } from "../../src/layers/jobs/spool.ts"
import { sidecarLayer, sidecarSettings } from "../../src/layers/sidecar.ts"
import { Call } from "../../src/services/call.ts"
import { DataFolder } from "../../src/services/data-folder.ts"
import { JobRegistry } from "../../src/services/jobs.ts"
import { scriptedShell } from "../../src/testing/shell.ts"
import { textOf } from "../support/chunks.ts"
import { BIN, jobId, type Sandbox, sandbox } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

const filesIn = (box: Sandbox, ending: string) =>
  (fs.readdirSync(box.at("data"), { recursive: true }) as string[])
    .filter((name) => name.includes("/jobs/") && name.endsWith(ending))
    .map((name) => join(box.at("data"), name))

const settingsOf = (box: Sandbox) => ({ workdir: box.dir, dataDir: box.at("data") })

const services = (box: Sandbox, script: Parameters<typeof scriptedShell>[0]) =>
  Effect.map(Layer.build(sidecarLayer(sidecarSettings(settingsOf(box)), { shell: scriptedShell(script) })), (all) => {
    const jobs = Context.get(all, JobRegistry)
    const run = (command: string, keyId?: string) =>
      jobs.start({ command, cwd: box.dir, tty: false, background: false }).pipe(
        Effect.tap((job) => job.ended),
        Effect.scoped,
        Effect.provideService(Call, { keyId, budget: Budget.unlimited, report: () => Effect.void }),
      )
    return { jobs, run, data: Context.get(all, DataFolder) }
  })

test("after a clean stop, jobs are listed with their logs, except by a read-only server", async () => {
  const box = sandbox()
  const settings = settingsOf(box)
  const first = await sidecar({ settings })
  const long = await first.ok("bash", { command: "seq 50000" })
  const job_id = jobId(await first.ok("bash", { command: "echo up; sleep 60", wait_for: "up" }))
  await first.close()
  expect(await (await sidecar({ settings: { ...settings, readOnly: true } })).ok("job_list")).toBe("No jobs.")
  const second = await sidecar({ settings })
  expect(await second.ok("job_output", { job_id, cursor: 1 })).toBe(
    "Status: completed (server stopped)\n\nno new output\nIt was killed because the server was stopped.\nExit code 143 (SIGTERM)",
  )
  expect(await second.ok("job_list")).toMatch(/^\S+ {2}completed \(server stopped\) .*sleep 60$/)
  expect(await second.ok("grep", { pattern: "^50000$", path: long.match(/output: (.+)\]/)![1] })).toMatch(/50000:50000/)
})

test("commands that became no job leave nothing, and one that removes its log keeps its output", async () => {
  const box = sandbox()
  const s = await sidecar({ settings: settingsOf(box) })
  const command = "echo before; until rm ../data/*/jobs/*/*.log 2>/dev/null; do sleep 0.05; done; echo after"
  expect(await s.ok("bash", { command })).toBe("before\nafter\n")
  await s.ok("bash", { command: "echo slow; sleep 0.2" })
  await s.close()
  expect(filesIn(box, "")).toEqual([])
})

it.scoped("a keyed command is on disk before it starts, and its output as it comes", () =>
  Effect.gen(function* () {
    const box = sandbox()
    const read = (ending: string) => filesIn(box, ending).map((file) => fs.readFileSync(file, "utf8"))
    const seen: string[] = []
    const look = (ending: string) => Effect.sync(() => seen.push(...read(ending)))
    const first = services(box, ({ print }) =>
      Effect.as(Effect.all([look(".jsonl"), print("one\ntw"), look(".log")]), 7),
    )
    yield* Effect.scoped(Effect.flatMap(first, ({ run }) => run("work", "key-1")))
    expect(seen).toEqual([expect.stringContaining("key-1"), "one\n"])

    const { jobs } = yield* services(box, () => Effect.succeed(0))
    expect([yield* jobs.list, yield* jobs.findByKey("key-2")]).toEqual([[], undefined])
    const job = (yield* jobs.findByKey("key-1"))!
    expect([job.record().exit?.code, job.output.read(0, Budget.unlimited)]).toEqual([7, "one\ntw"])
    expect(yield* jobs.get(job.record().id)).toBe(job)
  }),
)

it.scoped("finished logs give way on a full disk, and expire across a restart", () =>
  Effect.gen(function* () {
    const box = sandbox()
    const open = services(box, ({ command, print }) => Effect.as(print(command), 0))
    yield* Effect.scoped(Effect.flatMap(open, ({ run }) => Effect.all([run("a\n", "a"), run("b\n", "b")])))
    yield* Effect.gen(function* () {
      const { jobs, data } = yield* open
      const job = (yield* jobs.findByKey("a"))!
      expect(yield* data.makeRoom).toBe(true)
      expect(filesIn(box, ".log").map((file) => fs.readFileSync(file, "utf8"))).toEqual(["b\n"])
      expect(job.output.read(0, new Budget(500))).toMatch(/The rest is lost/)
    }).pipe(Effect.scoped)
    yield* TestClock.adjust("481 minutes")
    expect(yield* Effect.scoped(Effect.flatMap(open, ({ jobs }) => jobs.findByKey("b")))).toBeUndefined()
    expect(filesIn(box, "")).toEqual([])
  }),
)

test("the file of records stays small, and keeps what still counts", () => {
  const { dir } = sandbox()
  const folder = new RunFolder(dir)
  const request = { command: "x".repeat(2000), cwd: "/", tty: false, background: false }
  for (let i = 0; i < 1500; i++) {
    folder.add({ record: { id: `j${i}`, request, startedAt: 0, running: true } })
    folder.save(`j${i}`, {})
    if (i % 500 > 0) folder.remove(`j${i}`)
  }
  folder.close()
  expect(fs.statSync(join(dir, "records.jsonl")).size).toBeLessThan(1_100_000)
  const next = new RunFolder(dir)
  next.load()
  expect([...next.jobs.keys()]).toEqual(["j0", "j500", "j1000"])
})

test("a log that is restored at any point reads as one that never was", () => {
  const box = sandbox()
  const pieces = fc.array(fc.tuple(textOf("a", "é", "\n", "\rredrawn", "a longer line of text\n"), fc.boolean()))
  const open = (name: string) =>
    new OutputLog(
      new Spool(() => ({ path: box.at(name), grow: () => true, finish: () => {} }), {
        memory: 100,
        batch: 50,
        head: 400,
        tail: 100_000,
      }),
    )
  fc.assert(
    fc.property(pieces, (steps) => {
      for (const name of ["steady", "restored"]) fs.rmSync(box.at(name), { force: true })
      const steady = open("steady")
      let restored = open("restored")
      const cursors = {}
      for (const [text, restarts] of steps) {
        for (const log of [steady, restored]) log.write(Buffer.from(text))
        expect(restored.cursor()).toBe(steady.cursor())
        if (!restarts) continue
        const state = JSON.parse(JSON.stringify(restored.checkpoint()))
        const old = restored
        restored = open("restored")
        restored.restore({ ...state, cursors: structuredClone(Object.assign(cursors, state.cursors)) }, true)
        // Frees the descriptor.
        old.spool.close()
      }
      for (const log of [steady, restored]) log.close()
      for (let cursor = 0; steady.has(cursor); cursor++)
        expect(restored.read(cursor, new Budget(50_000))).toBe(steady.read(cursor, new Budget(50_000)))
    }),
    { seed: 14, numRuns: process.env.TEST_THOROUGH ? 2000 : 150 },
  )
})

const inNamespace = ["--user", "--map-root-user", "--mount"]

test.runIf(spawnSync("unshare", [...inNamespace, "true"]).status === 0)("a full data folder stops no command", () => {
  const box = sandbox({ "data/.keep": "" })
  const script = `
    const { spawn } = require("node:child_process")
    const server = spawn(process.execPath, [${JSON.stringify(BIN)}, "--stdio", "--workdir", "ws", "--data-dir", "data"])
    const commands = ["cat /dev/zero > ../data/fill", ...Array(20).fill("echo a"), "seq 200000", "rm ../data/fill; echo freed"]
    const send = () => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "bash", arguments: { command: commands.shift() } } }) + "\\n")
    require("node:readline").createInterface(server.stdout).on("line", (line) => {
      console.log(JSON.parse(line).result.content[0].text)
      commands.length ? send() : server.stdin.end()
    })
    send()`
  const mount = 'mount -t tmpfs -o size=8m none data && exec "$0" -e "$1"'
  const options = { cwd: box.root, env: box.env, encoding: "utf8", timeout: 60_000 } as const
  expect(execFileSync("unshare", [...inNamespace, "sh", "-c", mount, process.execPath, script], options)).toMatch(
    /No space left.*\n(a\n\n){20}1\n2\n.*\n200000\n\[.*\]\nfreed\n/s,
  )
})
