/** What the two ways of running a shell, on a pipe and on a terminal, have in common. */
import { accessSync, constants, readSync, statSync } from "node:fs"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { CannotStart, type CannotType } from "../../domain/errors/shell.ts"
import type { ExitStatus } from "../../domain/shell/exit-status.ts"

export interface LaunchOptions {
  readonly program: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  readonly env: Readonly<Record<string, string>>
  /** The bytes are valid only during the call. */
  readonly onOutput: (bytes: Buffer) => void
  /** Called just before the shell starts, with the path of its pipe if it has one. */
  readonly onStarting?: (pipe?: string) => void
}

export interface Launched {
  /** The leader of a new session. */
  readonly pid: number
  readonly exit: Effect.Effect<ExitStatus>
  /** Delivers the output that has been written but not yet read. */
  readonly flush: () => void
  readonly type?: (input: string) => Effect.Effect<void, CannotType>
}

export type Launcher = (options: LaunchOptions) => Effect.Effect<Launched, CannotStart, Scope.Scope>

/** Node would report a bad working directory as a missing program. */
export const checkWorkingDirectory = (cwd: string): Effect.Effect<void, CannotStart> =>
  Effect.suspend(() => {
    try {
      if (!statSync(cwd).isDirectory())
        return new CannotStart({ reason: `the working directory ${cwd} is not a folder` })
      accessSync(cwd, constants.X_OK)
      return Effect.void
    } catch (cause) {
      const why = (cause as NodeJS.ErrnoException).code === "EACCES" ? "cannot be entered" : "does not exist"
      return new CannotStart({ reason: `the working directory ${cwd} ${why}; name another with working_dir`, cause })
    }
  })

/** All reads share one buffer, so output makes no garbage. It holds no state: each read is used before the next. */
export const readBuffer: Buffer = Buffer.allocUnsafe(65_536)

/** A pipe holds at most 1 MiB, so anything beyond that was written after the drain began. */
const DRAIN_BYTES = 2 ** 20

/** Reads a non-blocking descriptor until it is empty. True if it has no writer left. */
export const drain = (fd: number, onOutput: LaunchOptions["onOutput"]): boolean => {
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
