/** The process of the bundled ripgrep. */
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync, readFileSync, readlinkSync } from "node:fs"
import { createInterface } from "node:readline"
import type { BytePath } from "../domain/search/bytes.ts"
import { withHigherOomScore } from "./oom-score.ts"
import { attempt, statOf } from "./stat.ts"

/** Ripgrep holds a whole line in memory, and has no flag that limits this. So its memory is watched, on Linux. */
export const MAX_MEMORY_MIB = 256
const WATCH_EVERY_MS = 20
/** A smaller file cannot be what fills that memory. */
const LARGE_FILE_BYTES = 16 * 2 ** 20

interface RipgrepProcess {
  readonly args: ReadonlyArray<string>
  readonly input: string | undefined
  /** Takes the next piece of output, decoded as Latin-1. Ripgrep waits for it, and false stops the run. */
  readonly read: (chunk: string) => Promise<boolean>
  readonly onErrorLine: (line: string) => void
  /** Called while it is past the memory limit, with the large files that it has open. True ends the run. */
  readonly onOverflow?: ((openFiles: ReadonlyArray<BytePath>) => boolean) | undefined
}

const memoryMib = (pid: number): number => {
  const status = attempt(() => readFileSync(`/proc/${pid}/status`, "latin1")) ?? ""
  return Number(/^VmRSS:\s*(\d+)/m.exec(status)?.[1] ?? 0) / 1024
}

const largeOpenFiles = (pid: number): ReadonlyArray<BytePath> =>
  (attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? [])
    .map((fd) => `/proc/${pid}/fd/${fd}`)
    .filter((link) => (statOf(link)?.size ?? 0) >= LARGE_FILE_BYTES)
    .flatMap((link) => attempt(() => readlinkSync(link, "latin1")) ?? [])

const watchMemory = (child: ChildProcess, onOverflow: RipgrepProcess["onOverflow"]): void => {
  const { pid } = child
  if (!onOverflow || pid === undefined) return
  const timer = setInterval(() => {
    if (!child.killed && memoryMib(pid) > MAX_MEMORY_MIB && onOverflow(largeOpenFiles(pid))) child.kill("SIGKILL")
  }, WATCH_EVERY_MS)
  child.on("exit", () => clearInterval(timer))
}

export const ripgrepPath = async (): Promise<string> => (await import("@vscode/ripgrep")).rgPath

/** The exit code, or the signal that ended it. A run that its reader stopped gives 0. */
export const runRipgrep = async (run: RipgrepProcess, signal: AbortSignal): Promise<number | NodeJS.Signals> => {
  const rgPath = await ripgrepPath()
  signal.throwIfAborted()
  // The lines of an --ignore-file are relative to the current folder.
  const child = withHigherOomScore(() =>
    spawn(rgPath, ["--no-config", ...run.args], { cwd: "/", env: {}, signal, killSignal: "SIGKILL" }),
  )
  watchMemory(child, run.onOverflow)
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
