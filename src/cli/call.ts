/** `bezalel call TOOL JSON`: one call to a running server, found by the same settings that would start it. */
import type { IncomingMessage } from "node:http"
import { text } from "node:stream/consumers"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { isRecord } from "../mcp/param.ts"
import type { CallResult } from "../mcp/tool.ts"
import { excerpt } from "../text/clip.ts"
import { withoutCredentials } from "../text/url.ts"
import { firstLine, UsageError } from "./errors.ts"
import { loadSidecarConfig } from "./sidecar-settings.ts"
import type { Inputs } from "./sources.ts"

const readArguments = (json: string): Effect.Effect<Record<string, unknown>, UsageError> =>
  Effect.tryPromise({
    try: async () => {
      const args: unknown = JSON.parse((json === "-" ? await text(process.stdin) : json).trim())
      if (!isRecord(args)) throw new Error("not an object")
      return args
    },
    catch: (error) => new UsageError({ problem: `the arguments must be a JSON object: ${firstLine(error)}` }),
  })

/** Not `fetch`, which gives up on an answer after five minutes: how long to wait is the call's own business. */
const post = async (
  url: URL,
  headers: Record<string, string>,
  body: string,
  signal: AbortSignal,
): Promise<CallResult> => {
  const { request } = await (url.protocol === "https:" ? import("node:https") : import("node:http"))
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method: "POST", headers, signal }, resolve).on("error", reject).end(body)
  })
  const answer = await text(response)
  const result = response.statusCode === 200 && (JSON.parse(answer) as { result?: CallResult }).result
  if (!result) throw new Error(`HTTP ${response.statusCode}: ${excerpt(answer, 300)}`)
  return result
}

export const call = Effect.fnUntraced(function* (inputs: Inputs, [name, json = "{}"]: ReadonlyArray<string>) {
  const args = yield* readArguments(json)
  const { host, port, token } = yield* loadSidecarConfig(inputs)
  const local = !host || /^(0\.0\.0\.0|::)$/.test(host) ? "127.0.0.1" : host.includes(":") ? `[${host}]` : host
  const url = URL.parse(String(inputs.flags.url || inputs.env.BEZALEL_URL || `http://${local}:${port}`))
  if (!url || !/^https?:$/.test(url.protocol))
    return yield* new UsageError({ problem: "--url must be an http or https URL" })
  if (url.pathname === "/") url.pathname = "/mcp"

  const key = inputs.flags["idempotency-key"]
  const headers = {
    "content-type": "application/json",
    accept: "application/json",
    ...(token !== undefined && { authorization: `Bearer ${token}` }),
    ...(typeof key === "string" && { "idempotency-key": key }),
  }
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } })
  const { content, isError } = yield* Effect.tryPromise({
    try: (signal) => post(url, headers, body, signal),
    catch: (error) => new UsageError({ problem: `cannot call ${withoutCredentials(url)}: ${firstLine(error)}` }),
  })
  const shown = content
    .map((part) => (part.type === "text" ? part.text : `data:${part.mimeType};base64,${part.data}`))
    .join("\n")
  if (isError) return yield* Effect.fail({ message: shown })
  yield* Console.log(shown.replace(/\n$/, ""))
})
