/** MCP over standard input and output, for every protocol revision. */
import { isUtf8 } from "node:buffer"
import type { Readable, Writable } from "node:stream"
import { INVALID_REQUEST, PARSE_ERROR, parseJSONRPCMessage, type Transport } from "@modelcontextprotocol/server"
import { serveStdio as serveConnection } from "@modelcontextprotocol/server/stdio"
import * as Effect from "effect/Effect"
import { idOf, type RequestId, rpcError } from "./json-rpc.ts"
import { type Identity, MAX_MESSAGE_BYTES, makeProtocol } from "./protocol.ts"
import type { Toolbox } from "./toolbox.ts"

const ID_AT_START = /^[^[{]*\{[^[{]*"id"\s*:\s*(\d+|"[\w.:-]*")/
const ID_AT_END = /"id"\s*:\s*(\d+|"[\w.:-]*")[^\]}]*\}\s*$/
const NEWLINE = 10

/** Clients write the id before the parameters or after them, so it is near one end of a message that cannot be parsed. */
const idNearEnds = (start: string, end: string): RequestId | null => {
  const id = ID_AT_START.exec(start)?.[1] ?? ID_AT_END.exec(end)?.[1]
  if (id === undefined) return null
  return id.startsWith('"') ? id.slice(1, -1) : Number(id)
}

/**
 * The SDK's transport drops a malformed message unanswered, closes on a large one, and abandons the calls in flight
 * when the input ends. Each would leave a caller waiting, so the framing is done here.
 */
const lineTransport = (input: Readable, output: Writable): Transport => {
  const write = (message: object): void => void output.write(`${JSON.stringify(message)}\n`)
  let parts: Array<Buffer> = []
  let size = 0

  const deliver = (line: string): void => {
    let body: unknown
    try {
      body = JSON.parse(line)
      transport.onmessage?.(parseJSONRPCMessage(body))
    } catch {
      write(
        body === undefined
          ? rpcError(null, PARSE_ERROR, "Parse error: the line is not JSON")
          : rpcError(idOf(body), INVALID_REQUEST, "Invalid request: the line is not a JSON-RPC message"),
      )
    }
  }

  const add = (part: Buffer): void => {
    size += part.length
    parts.push(part)
    // Of a message that is too large, keep only the ends, where its id is.
    if (size > MAX_MESSAGE_BYTES) parts.splice(1, parts.length - 3)
  }

  const endLine = (): void => {
    const bytes = Buffer.concat(parts)
    const line = bytes.toString().trim()
    const refuse = (code: number, message: string): void =>
      write(rpcError(idNearEnds(line.slice(0, 256), line.slice(-256)), code, message))
    if (size > MAX_MESSAGE_BYTES) refuse(INVALID_REQUEST, "The message is over 64 MiB")
    else if (!isUtf8(bytes)) refuse(PARSE_ERROR, "Parse error: the line is not UTF-8")
    else if (line) deliver(line)
    parts = []
    size = 0
  }

  const onData = (chunk: Buffer): void => {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end))
      endLine()
      start = end + 1
    }
    if (start < chunk.length) add(chunk.subarray(start))
  }

  const transport: Transport = {
    start: async () => void input.on("data", onData).on("end", endLine),
    send: async (message) => write(message),
    close: async () => void input.off("data", onData).pause(),
  }
  return transport
}

/** Serves until the input ends, the output breaks or the fiber is interrupted, and answers the calls in flight first. */
export const serveStdio = (
  identity: Identity,
  toolbox: Toolbox,
  input: Readable = process.stdin,
  output: Writable = process.stdout,
): Effect.Effect<void> =>
  Effect.gen(function* () {
    const protocol = yield* makeProtocol(identity)
    const transport = lineTransport(input, output)
    serveConnection(() => protocol.newServer(() => ({ toolbox })), { transport })
    const flushed = Effect.async<void>((resume) => void output.write("", () => resume(Effect.void)))
    yield* Effect.async<void>((resume) => {
      const stop = (): void => resume(Effect.void)
      input.on("end", stop).on("error", stop)
      output.on("error", stop)
    }).pipe(
      Effect.ensuring(Effect.promise(transport.close)),
      Effect.ensuring(protocol.drain),
      Effect.ensuring(Effect.timeoutOption(Effect.interruptible(flushed), "1 second")),
    )
  })
