/**
 * Delivers a `notifications/cancelled` to the call that it names. Clients number their requests alike, so the id counts
 * only within one session. A session is no more than a name: nothing is kept of it once its HTTP requests have ended.
 */
import { EventEmitter } from "node:events"
import type { ServerResponse } from "node:http"
import { isRecord } from "../domain/schema/json.ts"
import type { RequestId } from "./json-rpc.ts"

/** A cancellation can arrive while its call's body is still being read. This many are kept for each such body. */
const MAX_EARLY = 100

/** Gives `listener` the cancellations that have reached one HTTP request so far, and then each new one. */
export type CancellationInbox = (listener: (id: RequestId) => void) => void

const cancelledId = (message: unknown): RequestId | undefined => {
  if (!isRecord(message) || message.method !== "notifications/cancelled" || !isRecord(message.params)) return undefined
  const { requestId } = message.params
  return typeof requestId === "string" || typeof requestId === "number" ? requestId : undefined
}

/** A request without a session can neither cancel nor be cancelled: it could be any client's. */
export class Cancellations {
  readonly #sessions = new EventEmitter().setMaxListeners(0)

  /** The inbox gets the session's cancellations until the response closes. */
  open(session: string | undefined, response: ServerResponse): CancellationInbox {
    if (session === undefined || response.req.socket.destroyed) return () => {}
    const early: Array<RequestId> = []
    let listener: ((id: RequestId) => void) | undefined
    const receive = (id: RequestId): void => {
      if (listener) listener(id)
      else if (early.length < MAX_EARLY) early.push(id)
    }
    this.#sessions.on(session, receive)
    response.once("close", () => this.#sessions.off(session, receive))
    return (given) => {
      listener = given
      for (const id of early.splice(0)) listener(id)
    }
  }

  /** Passes on those of the messages that are cancellations. */
  deliver(session: string | undefined, messages: ReadonlyArray<unknown>): void {
    if (session === undefined) return
    for (const id of messages.map(cancelledId)) if (id !== undefined) this.#sessions.emit(session, id)
  }
}
