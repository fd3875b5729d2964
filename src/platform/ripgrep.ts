/** The process of the bundled ripgrep. */
import { spawn } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"

interface RipgrepProcess {
  readonly args: ReadonlyArray<string>
  readonly input: string | undefined
  /** Takes the next piece of output, decoded as Latin-1. Ripgrep waits for it, and false stops the run. */
  readonly read: (chunk: string) => Promise<boolean>
  readonly onErrorLine: (line: string) => void
}

export const ripgrepPath = async (): Promise<string> => (await import("@vscode/ripgrep")).rgPath

/** The exit code, or the signal that ended it. A run that its reader stopped gives 0. */
export const runRipgrep = async (run: RipgrepProcess, signal: AbortSignal): Promise<number | NodeJS.Signals> => {
  const rgPath = await ripgrepPath()
  signal.throwIfAborted()
  // The lines of an --ignore-file are relative to the current folder.
  const child = spawn(rgPath, ["--no-config", ...run.args], { cwd: "/", env: {}, signal, killSignal: "SIGKILL" })
  const closed = once(child, "close")
  // A spawn that ran out of file descriptors has no streams, and its error follows.
  if (!child.stdout) await closed

  // A ripgrep that exits without reading its pattern says why on standard error.
  child.stdin.on("error", () => {}).end(run.input)
  createInterface({ input: child.stderr }).on("line", run.onErrorLine)

  const readToEnd = async (): Promise<boolean> => {
    for await (const chunk of child.stdout.setEncoding("latin1")) {
      if (await run.read(chunk)) continue
      child.kill("SIGKILL")
      return false
    }
    return true
  }
  const [reachedEnd, [code, killedBy]] = await Promise.all([readToEnd(), closed])
  return reachedEnd ? (code ?? killedBy) : 0
}
