/** One JSON-RPC request to a sidecar, which needs no session: a POST, cancelled by closing it. */
import type { IncomingMessage } from "node:http"
import { text } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import { createParser } from "eventsource-parser"
import { isRecord } from "../../../domain/schema/json.ts"
import type { Progress } from "../../../services/call.ts"
import { invalidAnswer, rpcError, statusError, UpstreamError } from "../upstream/errors.ts"
import { bodyOf, type HttpClient, isEventStream } from "../upstream/http-client.ts"

const HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" }

type Fields = Record<string, unknown>

type Rpc = (
  method: string,
  params: Fields,
  report?: (progress: Progress) => void,
) => Effect.Effect<Fields, UpstreamError>

const numeric = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined)

const progressOf = ({ message, progress, total }: Fields): Progress => ({
  message: typeof message === "string" ? message : "",
  done: numeric(progress),
  total: numeric(total),
})

export const makeRpc = (http: HttpClient, redact: (json: string) => string): Rpc => {
  let lastId = 0
  const send: Rpc = (method, params, report) => {
    const id = ++lastId
    let result: Fields | undefined

    const receive = (json: string): void => {
      const message: Fields = JSON.parse(redact(json))
      if (message.method === "notifications/progress" && isRecord(message.params)) report?.(progressOf(message.params))
      else if (isRecord(message.error)) throw rpcError(message.error.code, String(message.error.message))
      else if (message.id === id && isRecord(message.result)) result = message.result
    }

    const readEvents = async (response: IncomingMessage): Promise<void> => {
      const decoder = new TextDecoder()
      const parser = createParser({ onEvent: ({ data }) => data && receive(data) })
      for await (const chunk of bodyOf(response)) {
        parser.feed(decoder.decode(chunk, { stream: true }))
        // Reading a finished stream to its end keeps the socket.
        if (result && !response.complete) break
      }
    }

    const post = async (body: string, signal: AbortSignal): Promise<Fields> => {
      const response = await http.send({ method: "POST", headers: HEADERS, body, signal })
      if (response.statusCode !== 200) {
        response.destroy()
        throw statusError(response.statusCode ?? 0)
      }
      if (isEventStream(response)) await readEvents(response)
      else receive(await text(bodyOf(response)))
      if (result) return result
      throw new UpstreamError({ kind: isEventStream(response) ? "lost" : "invalid", mayHaveRun: true })
    }

    return Effect.try({
      try: () => JSON.stringify({ jsonrpc: "2.0", id, method, params }),
      catch: () => new UpstreamError({ kind: "rpc", mayHaveRun: false, detail: "the arguments nest too deeply" }),
    }).pipe(
      Effect.tryMapPromise({ try: post, catch: (error) => (error instanceof UpstreamError ? error : invalidAnswer()) }),
    )
  }
  return (...request) => Effect.suspend(() => send(...request))
}
