/** A listening HTTP server that lives in a scope, and the small helpers that its routes share. */
import { readFileSync } from "node:fs"
import { createServer, type IncomingMessage, type OutgoingHttpHeaders, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { setTimeout as sleep } from "node:timers/promises"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import type * as Scope from "effect/Scope"

export class CannotListen extends Data.TaggedError("CannotListen")<{
  readonly host: string | undefined
  readonly port: number
  readonly reason: NodeJS.ErrnoException
}> {
  override get message(): string {
    const why =
      this.reason.code === "EADDRINUSE" ? "the port is already in use; choose another with --port" : this.reason.message
    return `cannot listen on ${this.host ?? "all interfaces"}, port ${this.port}: ${why}`
  }
}

export type Handler = (request: IncomingMessage, response: ServerResponse) => void | Promise<void>

export interface Address {
  /** Absent: all interfaces. */
  readonly host: string | undefined
  readonly port: number
}

export const send = (
  response: ServerResponse,
  status: number,
  type: string,
  body: string,
  headers?: OutgoingHttpHeaders,
): void => {
  response.writeHead(status, { "content-type": type, "content-length": Buffer.byteLength(body), ...headers }).end(body)
}

export const sendJson = (
  response: ServerResponse,
  status: number,
  body: unknown,
  headers?: OutgoingHttpHeaders,
): void => send(response, status, "application/json", JSON.stringify(body), headers)

export const header = (request: IncomingMessage, name: string): string | undefined => request.headers[name]?.toString()

export const pathOf = ({ url = "/" }: IncomingMessage): string => url.split("?", 1)[0] as string

/** A body takes several times its size until it is answered, so those above this size are read one at a time. */
const LARGE_BODY_BYTES = 4 * 2 ** 20
/** A slow sender, or a slow call, keeps the next large body waiting no longer than this. */
const LARGE_TURN_MS = 5000

const responses = new WeakMap<IncomingMessage, ServerResponse>()
let lastTurn: Promise<void> = Promise.resolve()

/** Leaves the rest of the body with its sender until the large ones before it have been answered. */
const waitForTurn = (request: IncomingMessage): void => {
  const response = responses.get(request)
  if (!response) return
  request.pause()
  const answered = new Promise<void>((resolve) => response.once("close", resolve))
  lastTurn = lastTurn.then(() => {
    request.resume()
    return Promise.race([answered, sleep(LARGE_TURN_MS, undefined, { ref: false })])
  })
}

/** Undefined as soon as the body is known to pass `limit`. The rest is discarded, so that the client can read the refusal. */
export const readBody = (request: IncomingMessage, limit: number): Promise<Buffer | undefined> =>
  new Promise((resolve, reject) => {
    const declared = Number(request.headers["content-length"] ?? 0)
    if (declared > limit) return resolve(undefined)
    let large = false
    const chunks: Array<Buffer> = []
    let size = 0
    request.on("data", (chunk: Buffer) => {
      size += chunk.length
      if (!large && Math.max(size, declared) > LARGE_BODY_BYTES) {
        large = true
        waitForTurn(request)
      }
      if (size <= limit) return void chunks.push(chunk)
      chunks.length = 0
      resolve(undefined)
    })
    request.on("end", () => resolve(Buffer.concat(chunks.splice(0)))).on("error", reject)
  })

/**
 * Connections get half of the process's descriptors at most. Node remembers a module that failed to load for want of
 * one, so a moment without any would disable a tool until a restart.
 */
const connectionLimit = (): number => {
  try {
    return Math.floor(Number(/open files +(\d+)/.exec(readFileSync("/proc/self/limits", "utf8"))?.[1] ?? Infinity) / 2)
  } catch {
    return Infinity
  }
}

/** Closing the scope stops accepting, runs `drain`, and then drops the connections. Gives the address that was bound. */
export const listen = (
  { host, port }: Address,
  handler: Handler,
  drain: Effect.Effect<void>,
): Effect.Effect<AddressInfo, CannotListen, Scope.Scope> =>
  Effect.gen(function* () {
    const runFork = Runtime.runFork(yield* Effect.runtime<never>())
    // An idle connection outlasts those of clients and load balancers, so that none is closed under a new request.
    const server = createServer({ keepAliveTimeout: 620_000, keepAlive: true }, async (request, response) => {
      if (!server.listening)
        return sendJson(response, 503, { error: "the server is shutting down" }, { connection: "close" })
      responses.set(request, response)
      try {
        await handler(request, response)
      } catch (error) {
        if (request.socket.destroyed) return
        runFork(Effect.logError("a request failed unexpectedly", error))
        if (response.headersSent) response.destroy()
        else sendJson(response, 500, { error: "internal error" })
      }
    })
    server.maxConnections = connectionLimit()
    const stop = Effect.gen(function* () {
      const closed = new Promise((resolve) => server.close(resolve))
      yield* drain
      server.closeIdleConnections()
      yield* Effect.timeoutOption(Effect.interruptible(Effect.promise(() => closed)), "500 millis")
      server.closeAllConnections()
    })
    return yield* Effect.acquireRelease(
      Effect.async<AddressInfo, CannotListen>((resume) => {
        server.on("error", (reason) => resume(new CannotListen({ host, port, reason })))
        server.listen({ host, port }, () => resume(Effect.succeed(server.address() as AddressInfo)))
      }),
      () => stop,
    )
  })
