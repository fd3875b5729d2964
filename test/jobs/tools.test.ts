import { it as effectIt } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as TestClock from "effect/TestClock"
import { describe, expect, it } from "vitest"
import { ShellService } from "../../src/services/shell.ts"
import { makeHarness } from "../../src/testing/harness.ts"
import { scriptedShell } from "../../src/testing/shell.ts"
import { alive, jobId, pidIn } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

const cursorOf = (text: string) => Number(text.match(/\[Cursor: (\d+)\]$/)![1])

/** Starts a job that runs each command that `step` sends it. */
const stepped = async (s: Awaited<ReturnType<typeof sidecar>>) => {
  await s.ok("bash", { command: "mkfifo steps" })
  const job_id = jobId(
    await s.ok("bash", { command: 'exec 3<>steps; while read -r c <&3; do eval "$c"; done', run_in_background: true }),
  )
  return { job_id, step: (command: string) => s.ok("bash", { command: `cat > steps <<'E'\n${command}\nE` }) }
}

describe("jobs", () => {
  it("kills children that ignore TERM, left the group or are stopped; a second kill is harmless", async () => {
    const s = await sidecar()
    const command = `echo before; (trap '' TERM; echo $BASHPID > a; exec sleep 60) & env -i setsid sleep 60 & echo $! > b
      sleep 60 & kill -STOP $!; echo $! > c; sleep 60`
    const job_id = jobId(await s.ok("bash", { command, run_in_background: true }))
    const pids = await Promise.all(["a", "b", "c"].map((name) => pidIn(s.at(name))))
    expect(await s.ok("job_kill", { job_id })).toBe(`Background job ${job_id} terminated successfully`)
    expect(pids.filter(alive)).toEqual([])
    expect(await s.ok("job_kill", { shell_id: job_id })).toMatch(/terminated successfully/)
    expect(await s.ok("job_output", { job_id })).toMatch(
      /^Status: completed \(killed\)\n\nbefore\n[\s\S]*Exit code 143/,
    )
  })

  it("counts only running background jobs against the limit, also in a race", async () => {
    const s = await sidecar({ settings: { maxJobs: 2 } })
    const start = () => s.call("bash", { command: "sleep 60", run_in_background: true })
    const results = await Promise.all([start(), start(), start(), start()])
    expect(results.filter((result) => result.isError).map(({ text }) => /\(2\)/.test(text))).toEqual([true, true])
    expect(await s.ok("bash", { command: "echo fine" })).toBe("fine\n")
    await s.ok("job_kill", { job_id: jobId(results.find((result) => !result.isError)!.text) })
    expect((await start()).isError).toBeUndefined()
  })

  it("does not know another server's ids", async () => {
    const [one, two] = [await sidecar(), await sidecar()]
    const [job_id] = await Promise.all(
      [one, two].map(async (s) => jobId(await s.ok("bash", { command: "sleep 60", run_in_background: true }))),
    )
    expect(await two.fails("job_output", { job_id })).toMatch(/^Error: job not found/)
    expect(await two.fails("job_kill", {})).toBe("Error: job_id is required")
  })

  it("gives each reader only what is new after its cursor, through prompts and redraws", async () => {
    const s = await sidecar()
    const { job_id, step } = await stepped(s)
    await step("printf 'one\\nloading 10%%'")
    const first = await s.ok("job_output", { job_id, wait_for: "10%" })
    expect(await s.ok("job_output", { job_id, cursor: cursorOf(first) })).toBe(
      `Status: running\n\nno new output\n[Cursor: ${cursorOf(first)}]`,
    )
    await step("printf '\\rok\\nname? '")
    const second = await s.ok("job_output", { job_id, cursor: cursorOf(first), wait_for: "name" })
    expect(second).toMatch(/^Status: running\n\nok\nname\? \n\[Cursor/)
    await step("echo Ada; exit 5")
    expect(await s.ok("job_output", { job_id, cursor: cursorOf(second), wait: true })).toBe(
      "Status: completed\n\nAda\nExit code 5",
    )
    expect(await s.ok("job_output", { job_id })).toBe("Status: completed\n\none\nok\nname? Ada\nExit code 5")
    expect(await s.fails("job_output", { job_id, cursor: 999 })).toMatch(/cursor 999/)
  })

  it("finds a line in the part that was cut, or past the log's limit", async () => {
    const s = await sidecar()
    const text = await s.ok("bash", {
      command: "seq 200000; echo READY; seq 200000; echo end; sleep 60",
      wait_for: "^end$",
    })
    expect(await s.ok("job_output", { job_id: jobId(text), wait_for: "(?i)^ready$" })).not.toMatch(/wait_for/)
    expect(await s.ok("job_output", { job_id: jobId(text), wait_for: "^0|^$\\n\\d", timeout: 0.5 })).toMatch(
      /did not match within 0.5 s/,
    )
    const flood = "yes 0123456789 | head -c 70000000; echo UP; yes 0123456789 | head -c 9000000; sleep 60"
    expect(await s.ok("bash", { command: flood, wait_for: "UP" })).not.toMatch(/wait_for/)
  })

  it("says when a pattern never matched, is bad, or is too slow", async () => {
    const s = await sidecar()
    expect(await s.ok("bash", { command: "echo no; exit 1", wait_for: "yes", run_in_background: true })).toBe(
      "no\nExit code 1\n[wait_for never matched: the command ended first]",
    )
    expect(await s.fails("bash", { command: "touch ran", wait_for: "(" })).toMatch(
      /wait_for: Invalid regular expression/,
    )
    expect(await s.ok("bash", { command: `ls; echo ${"a".repeat(60)}!; sleep 60`, wait_for: "(a+)+$" })).toMatch(
      /ID: \S+\n\na+!\n.*too slow/,
    )
  })

  it("lists running jobs first", async () => {
    const s = await sidecar()
    const start = async (command: string, description?: string) =>
      jobId(await s.ok("bash", { command, description, run_in_background: true }))
    const [one, two] = [await start("sleep\\\n 60", "nap"), await start("sleep 61")]
    await s.ok("job_kill", { job_id: two })
    expect(await s.ok("job_list")).toMatch(
      new RegExp(`^${one}  running  \\d+s  sleep\\\\ 60  # nap\n${two}  completed \\(killed\\)  \\d+s  sleep 61$`),
    )
  })
})

describe("jobs over a scripted shell and a test clock", () => {
  const shell = scriptedShell(({ command, print }) =>
    print("early\n").pipe(
      Effect.zipRight(Effect.sleep(Number(command) * 1000)),
      Effect.zipRight(print("late\n")),
      Effect.as(4),
    ),
  )
  const after = <A>(seconds: number, call: Effect.Effect<A>) =>
    Effect.flatMap(Effect.fork(call), (fiber) => Effect.zipRight(TestClock.adjust(seconds * 1000), Fiber.join(fiber)))

  effectIt.scoped("promotes at 45 s, bounds each wait, and forgets a job 8 hours after its end", () =>
    Effect.gen(function* () {
      const { ok, fails } = yield* makeHarness({ layers: { shell } })
      expect(yield* after(44, ok("bash", { command: "44" }))).toBe("early\nlate\nExit code 4")
      const text = yield* after(45, ok("bash", { command: "100" }))
      const job_id = jobId(text)
      expect(text).toBe(
        `Command is taking longer than expected and has been moved to background.\n\nBackground job ID: ${job_id}\n\nearly\n[Cursor: 1]`,
      )
      expect(yield* after(45, ok("job_output", { job_id, wait: true }))).toMatch(/^Status: running/)
      expect(yield* after(10, ok("job_output", { job_id, wait: true, cursor: 1 }))).toBe(
        "Status: completed\n\nlate\nExit code 4",
      )
      yield* TestClock.adjust("479 minutes")
      yield* ok("job_output", { job_id })
      expect(yield* ok("job_list")).toBe(`${job_id}  completed (exit 4)  8h  100`)
      yield* TestClock.adjust("2 minutes")
      expect(yield* fails("job_output", { job_id })).toMatch(/job not found/)
    }),
  )

  effectIt.scoped("answers a background command that ends within 100 ms as a foreground one", () =>
    Effect.gen(function* () {
      const { ok } = yield* makeHarness({ layers: { shell } })
      expect(yield* after(0.1, ok("bash", { command: "0.09", run_in_background: true }))).toBe(
        "early\nlate\nExit code 4",
      )
      expect(yield* ok("job_list")).toBe("No jobs.")
      expect(yield* after(0.1, ok("bash", { command: "0.2", run_in_background: true }))).toMatch(
        /^Background job started with ID: \S+\n\nearly\n/,
      )
    }),
  )

  effectIt.scoped("applies the timeout after promotion, and reports progress meanwhile", () =>
    Effect.gen(function* () {
      const { ok } = yield* makeHarness({ layers: { shell } })
      const reports: string[] = []
      const onProgress = ({ message }: { message: string }) => void reports.push(message)
      const job_id = jobId(
        yield* after(3, ok("bash", { command: "100", timeout: 9, auto_background_after: 3 }, { onProgress })),
      )
      expect(reports).toEqual(["1 s: early", "2 s: early"])
      expect(yield* after(6, ok("job_output", { job_id, wait: true }))).toMatch(
        /^Status: completed \(timed out\)[\s\S]*after 9 s/,
      )
    }),
  )
})

describe("many jobs", () => {
  const layers = { shell: scriptedShell(({ command }) => (command === "true" ? Effect.succeed(0) : Effect.never)) }
  const promote = { command: "sleep", auto_background_after: 0.001 }

  it("starts no command while far too many jobs run, and does again after a kill", async () => {
    const s = await sidecar({ layers, settings: { maxJobs: 1 } })
    let last = ""
    for (let i = 0; i < 201; i++) last = await s.ok("bash", promote)
    expect(await s.fails("bash", { command: "true" })).toMatch(/201 jobs are still running.*job_kill/)
    await s.ok("job_kill", { job_id: jobId(last) })
    expect(await s.ok("bash", { command: "true" })).toBe("no output")
  })

  it("lists as many as fit, and counts the rest", async () => {
    const s = await sidecar({ layers, settings: { maxOutput: 500 } })
    for (let i = 0; i < 30; i++) await s.ok("bash", promote)
    const rows = (await s.ok("job_list")).split("\n")
    expect(rows.pop()).toBe(`[${30 - rows.length} more jobs not shown; job_output still reads them by id]`)
    expect(rows[0]).toMatch(/-30 {2}running/)
  })
})

it("names the processes that a kill could not end", async () => {
  const stuck = { exit: Effect.never, gone: Effect.never, kill: Effect.succeed([7, 8]) }
  const s = await sidecar({ layers: { shell: Layer.succeed(ShellService, { spawn: () => Effect.succeed(stuck) }) } })
  const job_id = jobId(await s.ok("bash", { command: "stuck", run_in_background: true }))
  expect(await s.fails("job_kill", { job_id })).toContain("processes 7, 8 outlived SIGKILL")
  expect(await s.ok("job_output", { job_id })).toContain("could not be killed: 7, 8")
})
