/**
 * Runs a shell with one pipe as both its standard output and error, which keeps them in the order written. Node gives
 * a child sockets, on which `> /dev/stderr` fails, and cannot make a pipe; so named pipes are made in batches and reused.
 */
import { execFile, spawn } from "node:child_process"
import { closeSync, constants, openSync, rmSync } from "node:fs"
import { Socket, type SocketConstructorOpts } from "node:net"
import { constants as os } from "node:os"
import { promisify } from "node:util"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Scratch, ScratchUnavailable } from "../../services/scratch.ts"
import { CannotStart, type ExitStatus } from "../../services/shell.ts"
import { drain, type Launcher, readBuffer, signalled } from "./launch.ts"

const BATCH = 8
/** A command that floods its output is read for this long at a stretch, and then other calls have their turn. */
const TURN_MS = 0.5

interface Pipe {
  readonly path: string
  readonly read: number
  readonly write: number
}

const open = (path: string): Pipe => {
  const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    return { path, read, write: openSync(path, constants.O_WRONLY) }
  } catch (error) {
    closeSync(read)
    throw error
  }
}

const cannotStart = (error: unknown): CannotStart => new CannotStart({ reason: (error as Error).message })

export const makePipedLauncher = (mkfifo: string): Effect.Effect<Launcher, never, Scratch | Scope.Scope> =>
  Effect.gen(function* () {
    const scratch = yield* Scratch
    const spare: Array<string> = []
    const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

    const refill = oneAtATime(
      Effect.tryPromise({
        try: async () => {
          if (spare.length > 0) return
          const paths = Array.from({ length: BATCH }, () => scratch.unsafePath("pipe"))
          await promisify(execFile)(mkfifo, paths, { cwd: "/" })
          spare.push(...paths)
        },
        catch: (error) => {
          const { stderr, message } = error as Error & { stderr?: string }
          return cannotStart(new ScratchUnavailable({ reason: stderr?.split("\n", 1)[0] || message }))
        },
      }),
    )
    // Made now, so that a command can still run, and free some space, once the disk is full.
    yield* Effect.forkScoped(Effect.uninterruptible(Effect.ignore(refill)))

    const takePipe: Effect.Effect<Pipe, CannotStart> = Effect.suspend(() => {
      const path = spare.pop()
      if (path === undefined) return Effect.zipRight(refill, takePipe)
      try {
        return Effect.succeed(open(path))
      } catch (error) {
        // A command may have emptied the temporary folder.
        return (error as NodeJS.ErrnoException).code === "ENOENT" ? takePipe : cannotStart(error)
      }
    })

    return Effect.fnUntraced(function* ({ program, args, cwd, env, onOutput }) {
      const pipe = yield* takePipe
      let busyMs = 0
      const onread = {
        buffer: readBuffer,
        callback: (size: number): boolean => {
          const start = performance.now()
          onOutput(readBuffer.subarray(0, size))
          busyMs += performance.now() - start
          if (busyMs < TURN_MS) return true
          busyMs = 0
          setImmediate(() => reader.resume())
          return false
        },
      }
      const reader = new Socket({ fd: pipe.read, readable: true, writable: false, onread } as SocketConstructorOpts)
      reader.on("error", () => {})
      const flush = (): boolean => reader.destroyed || drain(pipe.read, onOutput)
      yield* Effect.addFinalizer(() =>
        Effect.sync(() => {
          // A pipe that some process still holds would carry its output into another command's.
          if (flush() && spare.length < BATCH * 2) spare.push(pipe.path)
          else rmSync(pipe.path, { force: true })
          reader.destroy()
        }),
      )

      const exit = yield* Deferred.make<ExitStatus>()
      const pid = yield* Effect.async<number, CannotStart>((resume) => {
        try {
          const child = spawn(program, args, {
            cwd,
            env,
            detached: true,
            stdio: ["ignore", pipe.write, pipe.write],
          })
          child.on("error", (error) => resume(cannotStart(error)))
          child.on("exit", (code, signal) =>
            Deferred.unsafeDone(exit, Effect.succeed(signal ? signalled(os.signals[signal]) : { code: code ?? 0 })),
          )
          if (child.pid !== undefined) resume(Effect.succeed(child.pid))
        } catch (error) {
          resume(cannotStart(error))
        } finally {
          closeSync(pipe.write)
        }
      })
      return { pid, exit: Deferred.await(exit), flush }
    })
  })
