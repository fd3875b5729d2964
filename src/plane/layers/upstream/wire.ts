/** HTTP to one upstream over kept-alive sockets. It knows whether a request left, and follows no redirect. */
import * as http from "node:http"
import * as Redacted from "effect/Redacted"
import type { Upstream } from "../../services/settings.ts"
import { Fault } from "./fault.ts"

const CONNECT_MS = 4000
/** Node shortens this to what the server's Keep-Alive header allows. */
const IDLE_MS = 30_000
const MAX_ANSWER_BYTES = 32 * 2 ** 20

export interface Outgoing {
  readonly method: string
  readonly headers: Readonly<Record<string, string>>
  readonly body: string | undefined
  readonly signal: AbortSignal | undefined
}

export interface Wire {
  /** Rejects with a `Fault`. */
  readonly send: (outgoing: Outgoing) => Promise<http.IncomingMessage>
  readonly close: () => void
}

/** `onClose` hears of every socket that ends, which is the first sign of a restart. */
export const makeWire = ({ url, token }: Upstream, onClose: () => void = () => {}): Wire => {
  const secure = url.protocol === "https:"
  const credential = token && { authorization: `Bearer ${Redacted.value(token)}` }
  let agent: http.Agent | undefined

  const send: Wire["send"] = async ({ method, headers, body, signal }) => {
    const { Agent, request } = secure ? await import("node:https") : http
    agent ??= new Agent({ keepAlive: true, timeout: IDLE_MS })
    return new Promise((resolve, reject) => {
      let left = false
      const fail = (error: NodeJS.ErrnoException): void => {
        if (error instanceof Fault) reject(error)
        else if (!left) reject(new Fault({ kind: "down", ran: false, detail: error.code }))
        else reject(new Fault({ kind: error.code?.startsWith("HPE_") ? "garbage" : "lost", ran: true }))
      }
      try {
        const sent = request(url, { method, agent, signal, headers: { ...headers, ...credential } }, resolve)
        sent.on("error", fail).once("socket", (socket) => {
          left = sent.reusedSocket
          if (left) return
          const timer = setTimeout(() => sent.destroy(new Fault({ kind: "unreachable", ran: false })), CONNECT_MS)
          socket.once(secure ? "secureConnect" : "connect", () => {
            left = true
            clearTimeout(timer)
          })
          socket.once("close", () => {
            clearTimeout(timer)
            onClose()
          })
        })
        sent.end(body)
      } catch (error) {
        fail(error as Error)
      }
    })
  }
  return { send, close: () => agent?.destroy() }
}

export const isEventStream = ({ headers }: http.IncomingMessage): boolean =>
  /^text\/event-stream/i.test(headers["content-type"] ?? "")

/** An answer's bytes, up to the limit. Throws a `Fault`. */
export async function* bodyOf(response: http.IncomingMessage): AsyncGenerator<Buffer> {
  let size = 0
  try {
    for await (const chunk of response as AsyncIterable<Buffer>) {
      size += chunk.length
      if (size > MAX_ANSWER_BYTES) break
      yield chunk
    }
  } catch {
    throw new Fault({ kind: "lost", ran: true })
  }
  if (size > MAX_ANSWER_BYTES) throw new Fault({ kind: "endless", ran: true })
}
