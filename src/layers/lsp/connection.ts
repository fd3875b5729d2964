/** One server process and the JSON-RPC channel to it, for as long as a scope lasts. */
import { type ChildProcessWithoutNullStreams as ChildProcess, spawn } from "node:child_process"
import { Writable } from "node:stream"
import { setTimeout as delay } from "node:timers/promises"
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { MessageConnection as Channel } from "vscode-jsonrpc"
import { excerpt, tail } from "../../domain/text/clip.ts"
import { terminateTree } from "../../platform/process-tree.ts"
import { which } from "../../platform/which.ts"
import { RequestRefused, ServerFailed } from "../../services/lsp.ts"
import type { LanguageServerConfig } from "../../services/settings.ts"
import { environmentOf } from "./config.ts"
import { limits } from "./limits.ts"

/** The server was stopped on purpose, or can no longer be trusted. The work is repeated on a new one. */
export class Retired extends Data.TaggedError("Retired") {}

export type Ending = ServerFailed | Retired

/** Gives undefined for a request that it does not know. */
export type Receiver = (method: string, params: unknown) => unknown

export interface Connection {
  /** Interruption cancels the request. */
  readonly request: <A>(method: string, params: object) => Effect.Effect<A, RequestRefused | Ending>
  readonly notify: (method: string, params: object) => void
  /** Waits until the condition holds, testing it after each message from the server. */
  readonly until: (condition: () => boolean) => Effect.Effect<void, Ending>
  readonly ended: Deferred.Deferred<never, Ending>
  readonly stderr: () => string
}

export const METHOD_NOT_FOUND = -32601
/** Cancelled by the server, or overtaken by a change: the protocol asks for a repeat. */
const REPEATABLE = [-32800, -32801, -32802]
const REPEATS = 5

export const connect = Effect.fn("lsp.connect")(function* (
  server: LanguageServerConfig,
  root: string,
  inherited: Readonly<Record<string, string>>,
  receive: Receiver,
): Effect.fn.Return<Connection, ServerFailed, Scope.Scope> {
  const rpc = yield* Effect.promise(() => import("./rpc.ts"))
  const ended = yield* Deferred.make<never, Ending>()
  const waiters = new Set<() => void>()
  let ending: Ending | undefined
  let stderr = ""
  const failure = (reason: string): ServerFailed =>
    new ServerFailed({ server: server.name, reason, stderr: stderr.trim() })
  const wake = (): void => {
    for (const waiter of [...waiters]) waiter()
  }
  const end = (cause: Ending): void => {
    ending ??= cause
    Deferred.unsafeDone(ended, Effect.fail(ending))
    wake()
  }

  const env = environmentOf(server, inherited)
  const program = which(server.command, env)
  if (!program) return yield* failure(`could not start: the command ${server.command} was not found`)

  const open = (): { child: ChildProcess; channel: Channel; exited: Promise<void> } => {
    const child = spawn(program, server.args ?? [], { cwd: root, env, detached: true })
    // The library leaves a failed write as an unhandled rejection. The exit that follows tells the cause better.
    const input = new Writable({ write: (chunk, _, done) => void child.stdin.write(chunk, () => done()) })
    const reader = new rpc.StreamMessageReader(child.stdout)
    // Its timer for half a message would outlive the process.
    reader.partialMessageTimeout = 0
    const channel = rpc.createMessageConnection(reader, new rpc.StreamMessageWriter(input))
    const exited = new Promise<void>((resolve) => {
      child.on("error", (error) => resolve(end(failure(`could not start: ${error.message}`))))
      child.on("exit", (code, signal) => {
        resolve()
        // Its last words may still be in the pipe, which a child of its own can hold open for ever.
        const report = (): void => end(failure(signal ? `was ended by ${signal}` : `exited with code ${code}`))
        child.on("close", report)
        setTimeout(report, 100).unref()
      })
    })
    child.stdin.on("error", () => {})
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = tail(stderr + text, limits.stderrChars)
    })
    const deliver = (method: string, params: unknown): unknown => {
      try {
        return receive(method, params)
      } finally {
        wake()
      }
    }
    channel.onRequest((method, params) => {
      const result = deliver(method, params)
      return result === undefined ? new rpc.ResponseError(METHOD_NOT_FOUND, `unhandled method ${method}`) : result
    })
    channel.onNotification((method, params) => void deliver(method, params))
    channel.onUnhandledProgress((params) => void deliver("$/progress", params))
    channel.onError(([error]) => end(failure(`does not speak the protocol: ${excerpt(error.message, 200)}`)))
    channel.listen()
    return { child, channel, exited }
  }

  const { channel } = yield* Effect.acquireRelease(
    Effect.try({ try: open, catch: (error) => failure(`could not start: ${String(error)}`) }),
    ({ child, channel, exited }) =>
      Effect.gen(function* () {
        const alive = !ending
        end(new Retired())
        const farewell = async (): Promise<void> => {
          await channel.sendRequest("shutdown")
          await channel.sendNotification("exit")
          child.stdin.end()
        }
        if (alive) {
          farewell().catch(() => {})
          // A finalizer cannot be interrupted, so the limit is a plain timer.
          yield* Effect.promise(() => Promise.race([exited, delay(limits.farewellMs, undefined, { ref: false })]))
        }
        if (child.pid !== undefined) yield* terminateTree({ pid: child.pid })
        channel.dispose()
        for (const stream of child.stdio) stream?.destroy()
      }),
  )

  /** Runs `start`, which gives its own clean-up, unless or until the connection ends. */
  const whileOpen = <A, E>(
    start: (settle: (result: Effect.Effect<A, E>) => void) => {
      readonly poke?: () => void
      readonly cancel?: () => void
    },
  ): Effect.Effect<A, E | Ending> =>
    Effect.async((resume) => {
      if (ending) return resume(Effect.fail(ending))
      const settle = (result: Effect.Effect<A, E | Ending>): void => {
        if (waiters.delete(waiter)) resume(result)
      }
      const waiter = (): void => (ending ? settle(Effect.fail(ending)) : poke?.())
      waiters.add(waiter)
      const { poke, cancel } = start(settle)
      poke?.()
      return Effect.sync(() => {
        if (waiters.delete(waiter)) cancel?.()
      })
    })

  return {
    ended,
    stderr: () => stderr.trim(),
    notify: (method, params) => void (async () => channel.sendNotification(method, params))().catch(() => {}),
    until: (condition) => whileOpen((settle) => ({ poke: () => condition() && settle(Effect.void) })),
    request: <A>(method: string, params: object) =>
      whileOpen<A, RequestRefused>((settle) => {
        const source = new rpc.CancellationTokenSource()
        const send = async (): Promise<A> => channel.sendRequest<A>(method, params, source.token)
        send().then(
          (result) => settle(Effect.succeed(result)),
          (error: Error) => {
            // Any other error means a closed channel, and the process's exit reports that.
            if (!(error instanceof rpc.ResponseError)) return
            const reason = excerpt(error.message, 500)
            settle(Effect.fail(new RequestRefused({ server: server.name, method, code: error.code, reason })))
          },
        )
        return { cancel: () => source.cancel() }
      }).pipe(
        Effect.retry({
          times: REPEATS,
          while: (error) => error._tag === "RequestRefused" && REPEATABLE.includes(error.code ?? 0),
        }),
      ),
  }
})
