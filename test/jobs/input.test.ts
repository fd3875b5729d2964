import { describe, expect, it } from "vitest"
import { jobId } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

const terminal = async (command: string, wait_for: string, files = {}) => {
  const s = await sidecar({ files })
  const text = await s.ok("bash", { command, tty: true, run_in_background: true, wait_for })
  const job_id = jobId(text)
  return {
    ...s,
    text,
    job_id,
    type: (input: string, wait_for?: string) => s.ok("job_input", { job_id, input, wait_for }),
  }
}

describe("terminals", () => {
  it("drives a Python REPL, Ctrl-C and Ctrl-D included", async () => {
    const t = await terminal("python3 -q", ">>> ")
    expect(await t.type("6 * 7\n", ">>> ")).toMatch(/^Status: running\n\n6 \* 7\n42\n>>> \n\[Cursor: \d+\]$/)
    expect(await t.type("import time; time.sleep(0.3); print('né'); time.sleep(60)\n", "né")).toMatch(/^né$/m)
    expect(await t.type("\u0003", ">>> ")).toMatch(/KeyboardInterrupt/)
    await t.type("pass\n", ">>> ")
    await t.type("\u0004")
    expect(await t.ok("job_output", { job_id: t.job_id, wait: true })).toMatch(/^Status: completed[\s\S]*Exit code 0$/)
    expect(await t.fails("job_input", { job_id: t.job_id, input: "x" })).toMatch(/has completed/)
  })

  it("stages one hunk of two with git add -p", async () => {
    const setUp = "git init -q . && seq 30 > a && git add a && sed -i 's/^2$/two/; s/^29$/nine/' a"
    const t = await terminal(`${setUp} && git add -p`, "Stage this hunk")
    expect(t.text).toMatch(/^\+two$/m)
    expect(await t.type("y\n", "Stage this hunk")).toMatch(/^\+nine$/m)
    await t.type("n\n")
    await t.ok("job_output", { job_id: t.job_id, wait: true })
    expect(await t.ok("bash", { command: "git show :a | grep '[a-z]'" })).toBe("two\n")
  })

  it("ends a command with Ctrl-C", async () => {
    const t = await terminal("echo up; exec sleep 60", "up")
    expect(await t.type("\u0003", "never")).toMatch(/^Status: completed[\s\S]*Exit code 130 \(SIGINT\)/)
  })

  it.each(["^C", "\\u0003"])("sends %s as the key that it names, and says so", async (name) => {
    const t = await terminal("echo up; exec sleep 60", "up")
    expect(await t.type(name, "never")).toMatch(/Exit code 130[\s\S]*was sent as that key/)
  })

  it("returns a reply without a pattern", async () => {
    const t = await terminal('echo up; while read n; do echo "got $n"; done', "up")
    expect(await t.type("x\n")).toMatch(/^got x$/m)
  })

  it("loses none of the output of a command that ends at once", async () => {
    const s = await sidecar({ settings: { maxOutput: 100_000 } })
    const expected = Array.from({ length: 5000 }, (_, i) => `${i + 1}\n`).join("")
    for (let i = 0; i < 20; i++)
      expect(await s.ok("bash", { command: "test -t 0 && test -t 2 && seq 5000", tty: true })).toBe(expected)
  })

  it("refuses input that cannot be delivered whole", async () => {
    const t = await terminal("stty raw -echo; echo up; sleep 60", "up")
    expect(await t.fails("job_input", { job_id: t.job_id, input: "x".repeat(5000) })).toMatch(/at most 4095 bytes/)
    expect(await t.fails("job_input", { job_id: t.job_id, input: "line\n".repeat(100_000) })).toMatch(
      /not reading its input; \d+ of 500000/,
    )
    const piped = jobId(await t.ok("bash", { command: "sleep 60", run_in_background: true }))
    expect(await t.fails("job_input", { job_id: piped, input: "x" })).toMatch(/tty: true/)
  })
})
