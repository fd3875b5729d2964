/** The Streamable HTTP endpoint, stateless, for revision 2026-07-28 and the handshakes before it. */
import type { IncomingMessage, ServerResponse } from "node:http"
import {
  classifyInboundRequest,
  createMcpHandler,
  INVALID_REQUEST,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  PARSE_ERROR,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server"
import { header, readBody, send, sendJson } from "./http-server.ts"
import { idOf, rpcError } from "./json-rpc.ts"
import { type Caller, MAX_MESSAGE_BYTES, type Protocol } from "./protocol.ts"
import { type SharedServer, sharedServer } from "./shared-server.ts"
import type { Toolbox } from "./toolbox.ts"

const MODERN_REVISION = "2026-07-28"
const MAX_BATCH = 100
const EVENT_STREAM = "text/event-stream"

export type McpEndpoint = (request: IncomingMessage, response: ServerResponse, toolbox: Toolbox) => Promise<void>

const event = (message: unknown): string => `event: message\ndata: ${JSON.stringify(message)}\n\n`

/** Answers in plain JSON, unless there is progress to send or the client takes nothing else. */
const exchange = (
  server: SharedServer,
  requests: ReadonlyArray<JSONRPCRequest>,
  batch: boolean,
  caller: Caller,
  response: ServerResponse,
): void => {
  const accept = response.req.headers.accept ?? ""
  const streams = accept.includes(EVENT_STREAM)
  const answers: Array<JSONRPCMessage> = []

  const notify = (notification: JSONRPCMessage): void => {
    if (!streams) return
    if (!response.headersSent) {
      response.writeHead(200, { "content-type": EVENT_STREAM, "cache-control": "no-cache", "x-accel-buffering": "no" })
    }
    response.write(event(notification))
  }

  const answer = (message: JSONRPCMessage): void => {
    if (answers.push(message) < requests.length) return
    if (response.headersSent) response.end(answers.map(event).join(""))
    else if (streams && !/application\/json|\*/.test(accept))
      send(response, 200, EVENT_STREAM, answers.map(event).join(""))
    else sendJson(response, 200, batch ? answers : message)
  }

  const cancels = requests.map((request) => server(request, { caller, notify, answer }))
  response.on("close", () => {
    for (const cancel of cancels) cancel()
  })
}

/** The SDK's own handler: discovery, subscriptions, and the exact refusals that the newer revision prescribes. */
const delegate = async (protocol: Protocol, caller: Caller, body: unknown, response: ServerResponse): Promise<void> => {
  const { toNodeHandler } = await import("@modelcontextprotocol/node")
  const handler = createMcpHandler(() => protocol.newServer(() => caller), { legacy: "reject" })
  response.on("close", () => void handler.close())
  await toNodeHandler(handler)(response.req as Parameters<ReturnType<typeof toNodeHandler>>[0], response, body)
}

const parse = (bytes: Buffer): unknown => {
  try {
    return JSON.parse(bytes.toString().trimStart())
  } catch {
    return undefined
  }
}

export const mcpEndpoint = (protocol: Protocol): McpEndpoint => {
  const legacy = sharedServer(protocol)
  const modern = sharedServer(protocol)

  return async (request, response, toolbox) => {
    if (request.method !== "POST") {
      return sendJson(response, 405, rpcError(null, INVALID_REQUEST, "Method not allowed: use POST"), { allow: "POST" })
    }
    const bytes = await readBody(request, MAX_MESSAGE_BYTES)
    if (!bytes) return sendJson(response, 413, rpcError(null, INVALID_REQUEST, "The body is over 64 MiB"))
    const body = parse(bytes)
    if (body === undefined)
      return sendJson(response, 400, rpcError(null, PARSE_ERROR, "Parse error: the body is not JSON"))
    if (Array.isArray(body) && body.length > MAX_BATCH) {
      return sendJson(response, 400, rpcError(null, INVALID_REQUEST, `A batch holds at most ${MAX_BATCH} messages`))
    }

    const caller: Caller = {
      toolbox,
      idempotencyKey: header(request, "idempotency-key"),
      traceparent: header(request, "traceparent"),
    }
    const revision = header(request, "mcp-protocol-version")
    const method = header(request, "mcp-method")
    const name = header(request, "mcp-name")
    const route = classifyInboundRequest({
      httpMethod: "POST",
      protocolVersionHeader: revision,
      mcpMethodHeader: method,
      mcpNameHeader: name,
      body,
    })

    if (route.kind === "legacy") {
      if (revision !== undefined && route.reason !== "initialize" && !SUPPORTED_PROTOCOL_VERSIONS.includes(revision)) {
        const supported = [MODERN_REVISION, ...SUPPORTED_PROTOCOL_VERSIONS].join(", ")
        return sendJson(
          response,
          400,
          rpcError(idOf(body), INVALID_REQUEST, `Unsupported protocol version: use one of ${supported}`),
        )
      }
      // Without a session a notification cannot be tied to a client, so none is passed on: it could cancel another's call.
      const requests = route.reason === "no-claim" ? [body as JSONRPCRequest] : [body].flat().filter(isJSONRPCRequest)
      if (requests.length === 0) return void response.writeHead(202).end()
      return exchange(legacy, requests, Array.isArray(body), caller, response)
    }

    const plainCall =
      route.kind === "modern" &&
      route.messageKind === "request" &&
      revision === MODERN_REVISION &&
      (method === "tools/list" || (method === "tools/call" && name === route.message.params?.name))
    return plainCall
      ? exchange(modern, [route.message], false, caller, response)
      : delegate(protocol, caller, body, response)
  }
}
