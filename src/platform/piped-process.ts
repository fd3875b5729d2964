/** A long-running child process that we talk to through its standard input and output. */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import { type Readable, Writable } from "node:stream"
import { setTimeout as delay } from "node:timers/promises"
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { tail } from "../domain/text/clip.ts"
import { withHigherOomScore } from "./oom-score.ts"
import { terminateTree } from "./process-tree.ts"
import type { ProgramOptions } from "./program-output.ts"

const STDERR_CHARS = 2000
/** After an exit, the last output may still be in the pipe, which a grandchild can hold open for ever. */
const LAST_OUTPUT_MS = 100

export interface PipedProcess {
  /** Ignores a failed write. The exit that follows tells the cause better. */
  readonly input: Writable
  readonly output: Readable
  /** The end of what it has written there. */
  readonly stderr: () => string
  /** Says how it ended, once its output has been read. */
  readonly ended: Promise<{ readonly reason: string; readonly cause?: Error }>
  /** Waits in real time, so that the limit also holds in a finalizer. */
  readonly awaitExit: (limitMs: number) => Effect.Effect<void>
}

const watch = (child: ChildProcessWithoutNullStreams): PipedProcess => {
  let stderr = ""
  child.stdin.on("error", () => {})
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = tail(stderr + text, STDERR_CHARS)
  })
  const exited = new Promise<void>((resolve) => child.on("exit", () => resolve()).on("error", () => resolve()))
  return {
    input: new Writable({
      write: (chunk, _, done) => void child.stdin.write(chunk, () => done()),
      final: (done) => void child.stdin.end(() => done()),
    }),
    output: child.stdout,
    stderr: () => stderr.trim(),
    ended: new Promise((resolve) => {
      child.on("error", (cause) => resolve({ reason: `could not start: ${cause.message}`, cause }))
      child.on("exit", (code, signal) => {
        const report = (): void => resolve({ reason: signal ? `was ended by ${signal}` : `exited with code ${code}` })
        child.on("close", report)
        setTimeout(report, LAST_OUTPUT_MS).unref()
      })
    }),
    awaitExit: (limitMs) => Effect.promise(() => Promise.race([exited, delay(limitMs, undefined, { ref: false })])),
  }
}

const kill = Effect.fnUntraced(function* (child: ChildProcessWithoutNullStreams) {
  if (child.pid !== undefined) yield* terminateTree({ pid: child.pid })
  for (const stream of child.stdio) stream?.destroy()
})

/** The process and its descendants are killed when the scope closes. */
export const spawnPiped = (
  program: string,
  args: ReadonlyArray<string>,
  options: ProgramOptions,
): Effect.Effect<PipedProcess, Cause.UnknownException, Scope.Scope> => {
  const start = Effect.try(() => {
    const child = withHigherOomScore(() => spawn(program, args, { ...options, detached: true }))
    return { child, piped: watch(child) }
  })
  return Effect.acquireRelease(start, ({ child }) => kill(child)).pipe(Effect.map(({ piped }) => piped))
}
