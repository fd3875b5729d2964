/** A session of the official client with one server. Importing this loads the client. */
import { Readable } from "node:stream"
import { text } from "node:stream/consumers"
import {
  type CallToolResult,
  Client,
  type FetchLike,
  isJSONRPCRequest,
  ProtocolError,
  SdkHttpError,
  type Progress as SdkProgress,
  StreamableHTTPClientTransport,
  type Tool,
} from "@modelcontextprotocol/client"
import { idOf } from "../../../mcp/json-rpc.ts"
import type { CallRequest } from "../../../mcp/tool.ts"
import type { Progress } from "../../../services/call.ts"
import { version } from "../../../version.ts"
import type { Upstream } from "../../services/settings.ts"
import { invalidAnswer, redactor, rpcError, statusError, UpstreamError } from "../upstream/errors.ts"
import { bodyOf, type HttpClient, isEventStream } from "../upstream/http-client.ts"

/** The longest timer: deadlines are the caller's. */
const NO_TIMEOUT = 2 ** 31 - 1
const CLOSE_TIMEOUT_MS = 1000
const STREAM_ENDED = "the stream ended without an answer"
const WITHOUT_BODY: ReadonlySet<number> = new Set([204, 205, 304])

/** Each promise rejects with an `UpstreamError`. */
export interface Session {
  readonly list: (signal: AbortSignal) => Promise<ReadonlyArray<Tool>>
  readonly call: (
    request: CallRequest,
    report: (progress: Progress) => void,
    signal: AbortSignal,
  ) => Promise<CallToolResult>
  readonly close: () => Promise<void>
}

const isAnswerTo = (sent: string, answer: string): boolean => {
  const message: unknown = JSON.parse(sent)
  return !isJSONRPCRequest(message) || [JSON.parse(answer)].flat().some((each) => idOf(each) === message.id)
}

const fetchOver =
  (http: HttpClient): FetchLike =>
  async (_, init) => {
    const headers = Object.fromEntries(new Headers(init?.headers))
    const method = init?.method ?? "GET"
    // The plane listens to no notifications: the only stream that it opens by GET resumes an answer.
    if (method === "GET" && !headers["last-event-id"]) return new Response(null, { status: 405 })
    const body = init?.body?.toString()
    const response = await http.send({ method, headers, body, signal: init?.signal ?? undefined })
    const status = response.statusCode ?? 0
    const redirect = status >= 300 && status < 400
    if (redirect || WITHOUT_BODY.has(status)) response.destroy()
    if (redirect) throw statusError(status)
    const head = { status, headers: Object.entries(response.headers).map(([name, value]) => [name, String(value)]) }
    const chunks = Readable.from(WITHOUT_BODY.has(status) ? [] : bodyOf(response))
    if (isEventStream(response)) return new Response(Readable.toWeb(chunks) as ReadableStream, head as ResponseInit)
    const answer = await text(chunks)
    // The client would go on waiting for an answer that can no longer come.
    if (status < 300 && body && !isAnswerTo(body, answer)) throw invalidAnswer()
    return new Response(answer || null, head as ResponseInit)
  }

/** Left alone, the client waits out its timeout when a stream breaks, and keeps a cancelled request's socket. */
class Transport extends StreamableHTTPClientTransport {
  /** Each call's signal, by its arguments, which the client passes on as they are. */
  readonly signals = new WeakMap<object, AbortSignal>()

  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options)
    const ended = { jsonrpc: "2.0", id: message.id, error: { code: -32000, message: STREAM_ENDED } } as const
    const requestSignal = options?.requestSignal ?? this.signals.get(message.params?.arguments as object)
    return super.send(message, {
      ...options,
      ...(requestSignal && { requestSignal }),
      // The client ignores this if the request has had its answer.
      onRequestStreamEnd: () => void setImmediate(() => this.onmessage?.(ended)),
    })
  }
}

const toUpstreamError = (error: unknown, redact: (json: string) => string): UpstreamError => {
  if (error instanceof UpstreamError) return error
  if (error instanceof SdkHttpError) return statusError(error.status)
  if (error instanceof ProtocolError)
    return error.message.endsWith(STREAM_ENDED)
      ? new UpstreamError({ kind: "lost", mayHaveRun: true })
      : rpcError(error.code, JSON.parse(redact(JSON.stringify(error.message))))
  const { cause, data } = error as { cause?: unknown; data?: { cause?: unknown } }
  const inner = cause ?? data?.cause
  return inner ? toUpstreamError(inner, redact) : invalidAnswer()
}

const connect = async (
  upstream: Upstream,
  http: HttpClient,
  signal: AbortSignal,
  mode: "auto" | "legacy",
): Promise<Session> => {
  const redact = redactor(upstream, upstream.url.href)
  const redacted = async <A>(work: Promise<A>): Promise<A> => {
    try {
      return JSON.parse(redact(JSON.stringify((await work) ?? null)))
    } catch (error) {
      throw toUpstreamError(error, redact)
    }
  }
  const client = new Client({ name: "bezalel-plane", version }, { versionNegotiation: { mode } })
  const transport = new Transport(upstream.url, { fetch: fetchOver(http) })
  let tools: ReadonlyArray<Tool> = []

  const session: Session = {
    list: async (signal) => {
      tools = (await redacted(client.listTools(undefined, { signal, cacheMode: "bypass" }))).tools
      return tools
    },
    call: ({ name, args }, report, signal) => {
      // Without the output schema: a result that breaks it is still the result of work that was done.
      const inputSchema = tools.find((tool) => tool.name === name)?.inputSchema ?? { type: "object" }
      const own = { ...args }
      transport.signals.set(own, signal)
      const onprogress = ({ message = "", progress, total }: SdkProgress): void =>
        report({ message: redact(message), done: progress, total })
      const options = { signal, timeout: NO_TIMEOUT, toolDefinition: { name, inputSchema }, onprogress }
      return redacted(client.callTool({ name, arguments: own }, options))
    },
    close: async () => {
      const timer = setTimeout(() => void transport.close(), CLOSE_TIMEOUT_MS)
      await transport.terminateSession().catch(() => {})
      clearTimeout(timer)
      await transport.close()
    },
  }

  const abandon = (): void => void transport.close()
  signal.addEventListener("abort", abandon)
  try {
    await redacted(client.connect(transport, { signal }))
    await session.list(signal)
    return session
  } catch (error) {
    void session.close()
    throw error
  } finally {
    signal.removeEventListener("abort", abandon)
  }
}

/** An older server may fail when asked which protocol it speaks, and still answer the older handshake. */
const RETRY_AS_LEGACY: ReadonlyArray<UpstreamError["kind"]> = ["status", "rpc", "invalid", "lost"]

export const openSession = (upstream: Upstream, http: HttpClient, signal: AbortSignal): Promise<Session> =>
  connect(upstream, http, signal, "auto").catch((error: UpstreamError) =>
    RETRY_AS_LEGACY.includes(error.kind) && !signal.aborted
      ? connect(upstream, http, signal, "legacy")
      : Promise.reject(error),
  )
