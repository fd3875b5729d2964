/** Runs a shell on a pseudo-terminal. */
import { writeSync } from "node:fs"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { loadTerminals } from "../../platform/terminal.ts"
import { CannotStart, CannotType, type ExitStatus } from "../../services/shell.ts"
import { drain, type Launcher, signalled } from "./launch.ts"

/** Results are lines, not a screen, so programs are told not to draw one; and a wide one keeps them from wrapping. */
const SCREEN = { name: "dumb", cols: 200, rows: 50 }
/** The kernel silently drops the rest of a longer line when the program reads by lines. */
const MAX_LINE_BYTES = process.platform === "linux" ? 4095 : 1023
const RETRY_MS = 10
const RETRIES = 200

const noTerminal = (error: unknown): CannotStart =>
  new CannotStart({ reason: `no terminal is available: ${(error as Error).message}` })

export const launchOnTerminal: Launcher = Effect.fnUntraced(function* ({ program, args, cwd, env, onOutput }) {
  const openTerminal = yield* Effect.tryPromise({ try: loadTerminals, catch: noTerminal })
  // Any encoding but UTF-8 would switch off the terminal's own handling of multi-byte characters.
  const terminal = yield* Effect.try({
    try: () => openTerminal(program, args, { ...SCREEN, cwd, env }),
    catch: noTerminal,
  })
  const { fd, _socket: stream } = terminal
  const exit = yield* Deferred.make<ExitStatus>()
  let open = true
  stream.setEncoding("latin1")
  terminal.onData((text) => onOutput(Buffer.from(text, "latin1")))
  // The terminal may still hold the last lines when it is closed: Node takes a hang-up for the end of the stream, and
  // the library closes it 200 ms after the exit, which a busy server may have spent on other calls.
  const destroy = stream.destroy.bind(stream)
  stream.destroy = (error) => {
    if (open) {
      open = false
      drain(fd, onOutput)
    }
    return destroy(error)
  }
  terminal.onExit(({ exitCode, signal }) =>
    Deferred.unsafeDone(exit, Effect.succeed(signal ? signalled(signal) : { code: exitCode })),
  )

  // The library's own write spins the whole process when the program does not read. Node has no event for a
  // descriptor that takes input again, so a full terminal is retried for a while.
  const send = (bytes: Buffer, sent: number, retries: number): Effect.Effect<void, CannotType> =>
    Effect.suspend(() => {
      if (sent === bytes.length) return Effect.void
      const failed = (why: string): CannotType =>
        new CannotType({ reason: `${why}; ${sent} of ${bytes.length} bytes were typed` })
      if (!open) return failed("the job has closed its terminal")
      try {
        return send(bytes, sent + writeSync(fd, bytes, sent), RETRIES)
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return failed("the job has closed its terminal")
        if (retries === 0) return failed("the job is not reading its input")
        return Effect.zipRight(Effect.sleep(RETRY_MS), send(bytes, sent, retries - 1))
      }
    })

  const inTurn = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const type = (input: string): Effect.Effect<void, CannotType> => {
    // The Enter key sends a carriage return, and programs that read single keys know no other.
    const keys = input.replace(/\r?\n/g, "\r")
    return keys.split("\r").some((line) => Buffer.byteLength(line) > MAX_LINE_BYTES)
      ? new CannotType({
          reason: `a terminal takes lines of at most ${MAX_LINE_BYTES} bytes, so nothing was typed. Put long input in a file.`,
        })
      : inTurn(send(Buffer.from(keys), 0, RETRIES))
  }

  return { pid: terminal.pid, exit: Deferred.await(exit), flush: () => {}, type }
})
