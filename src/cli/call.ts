/** `bezalel call TOOL JSON`: one call to a running server, found by the same settings that would start it. */
import type { IncomingMessage, RequestOptions } from "node:http"
import { buffer, text } from "node:stream/consumers"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { isRecord } from "../domain/schema/json.ts"
import * as Param from "../domain/schema/param.ts"
import { excerpt } from "../domain/text/clip.ts"
import { withoutCredentials } from "../domain/web/url.ts"
import type { CallResult } from "../mcp/tool.ts"
import { mcpUrl, ownAddress } from "./address.ts"
import { UsageError, usageErrorAbout } from "./errors.ts"
import { loadSidecarConfig, tokenFlags } from "./sidecar-settings.ts"
import { type Inputs, settingsFrom } from "./sources.ts"
import { findToken } from "./token.ts"

const readArguments = (json: string): Effect.Effect<Record<string, unknown>, UsageError> =>
  Effect.tryPromise({
    try: async () => {
      const given = json === "-" ? new TextDecoder("utf-8", { fatal: true }).decode(await buffer(process.stdin)) : json
      const args: unknown = JSON.parse(given.trim())
      if (!isRecord(args)) throw new Error("not an object")
      return args
    },
    catch: usageErrorAbout("the arguments must be a JSON object"),
  })

/** `fetch` is not used: it gives up after five minutes, and a call may take longer. */
const post = async (url: URL, body: string, options: RequestOptions): Promise<CallResult> => {
  const { request } = await (url.protocol === "https:" ? import("node:https") : import("node:http"))
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { ...options, method: "POST" }, resolve)
      .on("error", reject)
      .end(body)
  })
  const answer = await text(response)
  const { result }: { result?: CallResult } = response.statusCode === 200 ? JSON.parse(answer) : {}
  if (!result) throw new Error(`HTTP ${response.statusCode}: ${excerpt(answer, 300)}`)
  return result
}

/** Given a URL and a token, nothing else matters: the server's own settings may be broken, or for another machine. */
const findServer = Effect.fnUntraced(function* (inputs: Inputs) {
  const given = yield* settingsFrom({ url: Param.string(""), ...tokenFlags }, inputs)
  const { url } = given.values
  const auth = url === undefined ? undefined : yield* findToken("auth-token", given, inputs.cwd)
  if (url !== undefined && auth) return { address: url, token: auth.token }
  const { host, port, token } = yield* loadSidecarConfig(inputs)
  return { address: url ?? ownAddress(host, port), token }
})

export const call = Effect.fnUntraced(function* (
  inputs: Inputs,
  [name, json = "{}"]: ReadonlyArray<string>,
): Effect.fn.Return<void, UsageError, FileSystem> {
  const args = yield* readArguments(json)
  const { address, token } = yield* findServer(inputs)
  const url = yield* mcpUrl(address)

  const key = inputs.flags["idempotency-key"]
  const headers = {
    "content-type": "application/json",
    accept: "application/json",
    ...(token !== undefined && { authorization: `Bearer ${token}` }),
    ...(typeof key === "string" && { "idempotency-key": key }),
  }
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } })
  const { content, isError } = yield* Effect.tryPromise({
    try: (signal) => post(url, body, { headers, signal }),
    catch: usageErrorAbout(`cannot call ${withoutCredentials(url)}`),
  })
  const shown = content
    .map((part) => (part.type === "text" ? part.text : `data:${part.mimeType};base64,${part.data}`))
    .join("\n")
  if (isError) return yield* new UsageError({ problem: shown })
  yield* Console.log(shown.replace(/\n$/, ""))
})
