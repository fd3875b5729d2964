/**
 * One long-lived SDK server that answers the requests of many HTTP clients, at a third of the cost of a server per
 * request. Their ids may collide, so each request travels under an id of ours.
 */
import type { JSONRPCMessage, JSONRPCRequest, Transport } from "@modelcontextprotocol/server"
import { serveStdio as serveConnection } from "@modelcontextprotocol/server/stdio"
import type { Caller, Protocol } from "./protocol.ts"

/** Who sent one request, and where its notifications and its answer go. */
interface Sender {
  readonly caller: Caller
  readonly notify: (notification: JSONRPCMessage) => void
  readonly answer: (response: JSONRPCMessage) => void
}

/** Gives a function that cancels the request. The first request decides if the server is a legacy or a modern one. */
export type SharedServer = (request: JSONRPCRequest, sender: Sender) => () => void

export const sharedServer = (protocol: Protocol): SharedServer => {
  const open = new Map<unknown, { readonly id: JSONRPCRequest["id"]; readonly sender: Sender }>()
  let lastId = 0

  const transport: Transport = {
    start: async () => {},
    close: async () => {},
    send: async (message, options) => {
      if ("method" in message) return open.get(options?.relatedRequestId)?.sender.notify(message)
      const entry = open.get(message.id)
      open.delete(message.id)
      entry?.sender.answer({ ...message, id: entry.id })
    },
  }

  const callerOf: Parameters<Protocol["newServer"]>[0] = ({ mcpReq }) => {
    const entry = open.get(mcpReq.id)
    if (!entry) throw new Error("the request was cancelled")
    return entry.sender.caller
  }
  serveConnection(() => protocol.newServer(callerOf), { transport })

  return (request, sender) => {
    const id = ++lastId
    open.set(id, { id: request.id, sender })
    transport.onmessage?.({ ...request, id })
    return () => {
      if (!open.delete(id)) return
      transport.onmessage?.({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: id } })
    }
  }
}
