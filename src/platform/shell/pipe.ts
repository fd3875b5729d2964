/**
 * Runs a shell with one pipe as both its standard output and error, which keeps them in the order written. Node gives
 * a child sockets, on which `> /dev/stderr` fails, and cannot make a pipe. So named pipes are made in batches and reused.
 * Every command passes through here, so it uses Node directly: `echo` takes 3.1 ms, and a bare spawn 1.9 ms.
 */
import { spawn } from "node:child_process"
import { closeSync, constants, openSync } from "node:fs"
import { Socket, type SocketConstructorOpts } from "node:net"
import { constants as os } from "node:os"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import type * as Scope from "effect/Scope"
import { type CannotStart, cannotStart, ScratchUnavailable } from "../../domain/errors/shell.ts"
import { type ExitStatus, killedBy } from "../../domain/shell/exit-status.ts"
import { withHigherOomScore } from "../oom-score.ts"
import { BATCH, Keepers } from "./keeper.ts"
import { drain, type Launched, type Launcher, type LaunchOptions, readBuffer } from "./launch.ts"

const MAX_SPARE = 3 * BATCH
/** A command that floods its output is read for this long without a break, and then other calls have their turn. */
const TURN_MS = 0.5

interface Pipe {
  readonly path: string
  readonly readFd: number
  readonly writeFd: number
}

const openPipe = (path: string): Pipe => {
  const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    return { path, readFd, writeFd: openSync(path, constants.O_WRONLY) }
  } catch (error) {
    closeSync(readFd)
    throw error
  }
}

const makeBatch = (keepers: Keepers, newPath: () => string): Effect.Effect<ReadonlyArray<string>, CannotStart> =>
  Effect.tryPromise({
    try: async () => {
      const paths = Array.from({ length: BATCH }, newPath)
      await keepers.makePipes(paths)
      return paths
    },
    catch: (cause) => cannotStart(new ScratchUnavailable({ reason: (cause as Error).message, cause })),
  })

const startReading = (fd: number, onOutput: LaunchOptions["onOutput"]): Socket => {
  let busyMs = 0
  /** Returning false pauses the socket. */
  const callback = (size: number): boolean => {
    const start = performance.now()
    onOutput(readBuffer.subarray(0, size))
    busyMs += performance.now() - start
    if (busyMs < TURN_MS) return true
    busyMs = 0
    setImmediate(() => reader.resume())
    return false
  }
  const options = { fd, readable: true, writable: false, onread: { buffer: readBuffer, callback } }
  const reader = new Socket(options as SocketConstructorOpts)
  return reader.on("error", () => {})
}

/** Closes `writeFd`, so that only the child holds it. */
const startChild = (options: LaunchOptions, writeFd: number): Effect.Effect<Omit<Launched, "flush">, CannotStart> =>
  Effect.async((resume) => {
    const { program, args, cwd, env } = options
    const exit = Deferred.unsafeMake<ExitStatus>(FiberId.none)
    try {
      const child = withHigherOomScore(() =>
        spawn(program, args, { cwd, env, detached: true, stdio: ["ignore", writeFd, writeFd] }),
      )
      child.on("error", (error) => resume(cannotStart(error)))
      child.on("exit", (code, signal) => {
        const status = signal ? killedBy(os.signals[signal]) : { code: code ?? 0 }
        Deferred.unsafeDone(exit, Effect.succeed(status))
      })
      if (child.pid !== undefined) resume(Effect.succeed({ pid: child.pid, exit: Deferred.await(exit) }))
    } catch (error) {
      resume(cannotStart(error))
    } finally {
      closeSync(writeFd)
    }
  })

/** `newPath` gives a place for one named pipe. */
export const makePipeLauncher = Effect.fnUntraced(function* (
  searchPath: string | undefined,
  newPath: () => string,
): Effect.fn.Return<Launcher, never, Scope.Scope> {
  const keepers = new Keepers(searchPath)
  yield* Effect.addFinalizer(() => Effect.sync(() => keepers.close()))
  const spare: Array<string> = []
  const lock = yield* Effect.makeSemaphore(1)
  const refill = makeBatch(keepers, newPath).pipe(
    Effect.map((paths) => spare.push(...paths)),
    Effect.when(() => spare.length === 0),
    lock.withPermits(1),
  )
  // Made now, so that a command can still run, and free some space, once the disk is full.
  yield* Effect.forkScoped(Effect.uninterruptible(Effect.ignore(refill)))

  const takePipe: Effect.Effect<Pipe, CannotStart> = Effect.suspend(() => {
    const path = spare.pop()
    if (path === undefined) return Effect.zipRight(refill, takePipe)
    try {
      return Effect.succeed(openPipe(path))
    } catch (error) {
      keepers.removePipe(path)
      // A command may have emptied the temporary folder.
      return (error as NodeJS.ErrnoException).code === "ENOENT" ? takePipe : cannotStart(error)
    }
  })

  return Effect.fnUntraced(function* (options) {
    const { path, readFd, writeFd } = yield* takePipe
    const reader = startReading(readFd, options.onOutput)
    const flush = (): boolean => reader.destroyed || drain(readFd, options.onOutput)
    const release = (): void => {
      // A pipe that some process still holds would carry its output into another command's.
      const hasNoWriter = flush()
      if (hasNoWriter && spare.length < MAX_SPARE) spare.push(path)
      else keepers.removePipe(path)
      reader.destroy()
    }
    yield* Effect.addFinalizer(() => Effect.sync(release))
    options.onStarting?.(path)
    const { pid, exit } = yield* startChild(options, writeFd)
    return { pid, exit, flush }
  })
})
