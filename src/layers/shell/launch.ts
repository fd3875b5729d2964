/** What the two ways of running a shell, on a pipe and on a terminal, have in common. */
import { readSync } from "node:fs"
import { constants } from "node:os"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { CannotStart, ExitStatus, ShellCommand, ShellProcess } from "../../services/shell.ts"

export interface Invocation {
  readonly program: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  readonly env: Readonly<Record<string, string>>
  readonly onOutput: ShellCommand["onOutput"]
}

export interface Launched {
  /** The leader of a new session. */
  readonly pid: number
  readonly exit: Effect.Effect<ExitStatus>
  /** Delivers the output that has been written but not yet read. */
  readonly flush: () => void
  readonly type?: ShellProcess["type"]
}

export type Launcher = (invocation: Invocation) => Effect.Effect<Launched, CannotStart, Scope.Scope>

export const signalled = (signal: number): ExitStatus => ({
  code: 128 + signal,
  signal: Object.entries(constants.signals).find(([, number]) => number === signal)?.[0],
})

/** One buffer serves every read, since each is consumed before the next: output causes no garbage. */
export const readBuffer: Buffer = Buffer.allocUnsafe(65_536)

/** A pipe holds at most 1 MiB, so anything beyond that was written after the drain began. */
const DRAIN_BYTES = 2 ** 20

/** Reads a non-blocking descriptor until it is empty. True if it has no writer left. */
export const drain = (fd: number, onOutput: Invocation["onOutput"]): boolean => {
  for (let total = 0; total <= DRAIN_BYTES; ) {
    let size: number
    try {
      size = readSync(fd, readBuffer)
    } catch {
      return false
    }
    if (size === 0) return true
    total += size
    onOutput(readBuffer.subarray(0, size))
  }
  return false
}
