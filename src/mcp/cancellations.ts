/**
 * Delivers a `notifications/cancelled` to the call that it names. Clients number their requests alike, so the id counts
 * only within one session. A session is no more than a name: nothing is kept of it once its HTTP requests have ended.
 */
import type { ServerResponse } from "node:http"
import { isRecord } from "../domain/schema/json.ts"
import type { RequestId } from "./json-rpc.ts"

/** A cancellation can arrive while its call's body is still being read. This many are kept for each such body. */
const MAX_EARLY = 100

/** The cancellations that reach one HTTP request. */
export class CancellationInbox {
  readonly #early: Array<RequestId> = []
  #listener: ((id: RequestId) => void) | undefined

  deliver(id: RequestId): void {
    if (this.#listener) this.#listener(id)
    else if (this.#early.length < MAX_EARLY) this.#early.push(id)
  }

  /** Gives `listener` the cancellations that have come so far, and then each new one. */
  listen(listener: (id: RequestId) => void): void {
    this.#listener = listener
    for (const id of this.#early.splice(0)) listener(id)
  }
}

const cancelledId = (message: unknown): RequestId | undefined => {
  if (!isRecord(message) || message.method !== "notifications/cancelled" || !isRecord(message.params)) return undefined
  const { requestId } = message.params
  return typeof requestId === "string" || typeof requestId === "number" ? requestId : undefined
}

/** A request without a session can neither cancel nor be cancelled: it could be any client's. */
export class Cancellations {
  readonly #inboxes = new Map<string, Set<CancellationInbox>>()

  /** The inbox gets the session's cancellations until the response closes. */
  open(session: string | undefined, response: ServerResponse): CancellationInbox {
    const inbox = new CancellationInbox()
    if (session === undefined || response.req.socket.destroyed) return inbox
    const inboxes = this.#inboxes.get(session) ?? new Set()
    this.#inboxes.set(session, inboxes.add(inbox))
    response.once("close", () => {
      inboxes.delete(inbox)
      if (inboxes.size === 0) this.#inboxes.delete(session)
    })
    return inbox
  }

  /** Passes on those of the messages that are cancellations. */
  deliver(session: string | undefined, messages: ReadonlyArray<unknown>): void {
    if (session === undefined) return
    for (const id of messages.map(cancelledId)) {
      if (id === undefined) continue
      for (const inbox of this.#inboxes.get(session) ?? []) inbox.deliver(id)
    }
  }
}
