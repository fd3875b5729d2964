import { execSync } from "node:child_process"
import { existsSync, writeFileSync } from "node:fs"
import { expect, it } from "vitest"
import { OutputLog } from "../../src/layers/jobs/output-log.ts"
import { Spool } from "../../src/layers/jobs/spool.ts"
import { jobId } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

it.runIf(process.platform === "linux").each([false, true])(
  "gives a command no other's terminal (tty: %s)",
  async (tty) => {
    const s = await sidecar()
    const command = 'ls -l /proc/$$/fd | grep -c ptmx; echo "$0 $SHLVL $SHELLOPTS $BASH_EXECUTION_STRING"'
    const alone = await s.ok("bash", { command, tty })
    await s.ok("bash", { command: "sleep 60", tty: true, run_in_background: true })
    expect(alone).toMatch(/^0\n/)
    expect(await s.ok("bash", { command, tty })).toBe(alone)
  },
)

it.runIf(process.platform === "linux")("gives no terminal to any other child, such as a language server", async () => {
  const s = await sidecar()
  await s.ok("bash", { command: "sleep 60", tty: true, run_in_background: true })
  expect(String(execSync(`ls -l /proc/${process.pid}/fd`))).toContain("ptmx")
  expect(String(execSync("ls -l /proc/self/fd"))).not.toContain("ptmx")
})

it("keeps a terminal's last lines when the server is busy as it closes", async () => {
  const s = await sidecar()
  const command = "trap '' HUP; echo up; (until [ -e go ]; do sleep 0.01; done; echo last; : > said; sleep 1) & read"
  const job_id = jobId(await s.ok("bash", { command, tty: true, run_in_background: true, wait_for: "up" }))
  // The library's timer starts at the shell's exit. This one lets the child print just before that timer fires.
  const original = globalThis.setTimeout
  globalThis.setTimeout = ((run: () => void, ms: number, ...rest: []) => {
    if (ms !== 200 || !String(run).includes("_socket.destroy")) return original(run, ms, ...rest)
    return original(() => {
      writeFileSync(s.at("go"), "")
      for (const stop = Date.now() + 10_000; !existsSync(s.at("said")) && Date.now() < stop; );
      run()
    }, ms)
  }) as typeof setTimeout
  try {
    await s.ok("job_input", { job_id, input: "\n" })
    expect(await s.ok("job_output", { job_id, wait: true, timeout: 15 })).toContain("last\n")
  } finally {
    globalThis.setTimeout = original
  }
})

it("starts no command while far too many jobs run, and does again after a kill", async () => {
  const s = await sidecar({ settings: { maxJobs: 1 } })
  const promote = () => s.ok("bash", { command: "exec sleep 600", auto_background_after: 0.001 })
  let last = ""
  for (let i = 0; i < 201; i++) last = await promote()
  expect(await s.fails("bash", { command: "true" })).toMatch(/201 jobs are still running.*job_kill/)
  await s.ok("job_kill", { job_id: jobId(last) })
  expect(await s.ok("bash", { command: "echo fine" })).toBe("fine\n")
}, 120_000)

it("keeps only both ends of a finished job that the disk had no room for", () => {
  const spool = new Spool(() => {
    throw new Error("ENOSPC")
  })
  const log = new OutputLog(spool)
  log.write(Buffer.from(`first\n${"middle\n".repeat(200_000)}last\n`))
  log.close()
  expect(spool.size - spool.gapEnd).toBeLessThan(100_000)
  expect(log.read(0, 1000)).toMatch(/^first\n.*truncated.*\nlast\n\[The rest is lost/s)
})
