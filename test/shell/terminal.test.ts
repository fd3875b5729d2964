import { execSync } from "node:child_process"
import { existsSync } from "node:fs"
import { expect, it, vi } from "vitest"
import { openTerminal } from "../../src/platform/shell/terminal.ts"
import { eventually, sandbox } from "../support/server.ts"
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
  expect(String(execSync(`ls -l /proc/${process.pid}/fd 2>&1 || true`))).toContain("ptmx")
  expect(String(execSync("ls -l /proc/self/fd"))).not.toContain("ptmx")
})

it("keeps a terminal's last lines when the server is busy as it closes", async () => {
  const { dir, at, env } = sandbox()
  let output = ""
  const args = ["-c", "echo last; : > ../said; read line"]
  const onOutput = (bytes: Buffer) => {
    output += bytes
  }
  const onExit = vi.fn()
  const terminal = await openTerminal({ program: "/bin/sh", args, cwd: dir, env, onOutput }, onExit)
  // The event loop does not run, so nothing is read. Then the terminal is closed, as node-pty does after an exit.
  for (const stop = Date.now() + 20_000; !existsSync(at("said")) && Date.now() < stop; );
  expect(output).toBe("")
  terminal._socket.destroy()
  expect(output).toBe("last\r\n")
  await eventually(() => expect(onExit).toHaveBeenCalled())
})
