/** One JSON-RPC request to a sidecar, which needs no session: a POST, cancelled by closing it. */
import * as Effect from "effect/Effect"
import { createParser } from "eventsource-parser"
import { isRecord } from "../../../domain/schema/json.ts"
import type { Progress } from "../../../services/call.ts"
import { Fault, rpcFault, statusFault } from "../upstream/fault.ts"
import { bodyOf, isEventStream, type Wire } from "../upstream/wire.ts"

const HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" }

type Fields = Record<string, unknown>

export type Rpc = (
  method: string,
  params: Fields,
  onProgress?: (progress: Progress) => void,
) => Effect.Effect<Fields, Fault>

const numeric = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined)

export const makeRpc = (wire: Wire, redact: (json: string) => string): Rpc => {
  let lastId = 0
  return (method, params, onProgress) => {
    let serialized = false
    const exchange = async (signal: AbortSignal): Promise<Fields> => {
      const id = ++lastId
      const body = JSON.stringify({ jsonrpc: "2.0", id, method, params })
      serialized = true
      const response = await wire.send({ method: "POST", headers: HEADERS, body, signal })
      if (response.statusCode !== 200) {
        response.destroy()
        throw statusFault(response.statusCode ?? 0)
      }

      let result: Fields | undefined
      const receive = (json: string): void => {
        const message: Fields = JSON.parse(redact(json))
        if (message.method === "notifications/progress" && isRecord(message.params)) {
          const { message: text, progress, total } = message.params
          onProgress?.({
            message: typeof text === "string" ? text : "",
            done: numeric(progress),
            total: numeric(total),
          })
        } else if (isRecord(message.error)) throw rpcFault(message.error.code, String(message.error.message))
        else if (message.id === id && isRecord(message.result)) result = message.result
      }

      const streams = isEventStream(response)
      if (streams) {
        const decoder = new TextDecoder()
        const parser = createParser({ onEvent: ({ data }) => data && receive(data) })
        for await (const chunk of bodyOf(response)) {
          parser.feed(decoder.decode(chunk, { stream: true }))
          // Reading a finished stream to its end keeps the socket.
          if (result && !response.complete) break
        }
      } else {
        const chunks: Array<Buffer> = []
        for await (const chunk of bodyOf(response)) chunks.push(chunk)
        receive(Buffer.concat(chunks).toString())
      }
      if (!result) throw new Fault({ kind: streams ? "lost" : "garbage", ran: true })
      return result
    }
    const unwritable = (): Fault => new Fault({ kind: "rpc", ran: false, detail: "the arguments nest too deeply" })
    return Effect.tryPromise({
      try: exchange,
      catch: (error) =>
        error instanceof Fault ? error : serialized ? new Fault({ kind: "garbage", ran: true }) : unwritable(),
    })
  }
}
