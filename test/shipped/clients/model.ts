// A model on loopback that makes the calls that it is given, one a turn, in each maker's streaming API.
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import { onTestFinished } from "vitest"

export interface ScriptedCall {
  /** As the client offers it to the model. */
  name: string
  /** Text is for a tool of Codex that takes free text. */
  args: object | string
}

export interface Api {
  path: RegExp
  /** The names of the tools that a request offers. */
  tools: (body) => string[]
  /** The results of the calls so far, as the model reads them. */
  results: (body) => string[]
  /** The events of an answer: a call, or without one the last word. */
  answer: (id: string, call?: ScriptedCall) => object[]
}

const textOf = (content): string =>
  typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n")

export const anthropic: Api = {
  path: /^\/v1\/messages(\?|$)/,
  tools: ({ tools = [] }) => tools.filter((tool) => !tool.defer_loading).map(({ name }) => name),
  results: ({ messages }) =>
    messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => textOf(content)),
  answer: (id, call) => {
    const usage = { input_tokens: 1, output_tokens: 1 }
    const [content_block, delta] = call
      ? [
          { type: "tool_use", id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.args) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: "Done." },
        ]
    return [
      { type: "message_start", message: { id, type: "message", role: "assistant", model: "m", content: [], usage } },
      { type: "content_block_start", index: 0, content_block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ]
  },
}

/** Those that a script may call are listed in the description of the tool that runs it. */
const nestedTools = ({ description = "" }) => [...description.matchAll(/^### `(\w+)`/gm)].map(([, name]) => name)

/** A tool in a namespace is named NAMESPACE.TOOL here. */
export const openai: Api = {
  path: /^\/v1\/responses$/,
  tools: ({ tools = [], input }) =>
    [...tools, ...input.flatMap((item) => item.tools ?? [])].flatMap(
      (group) =>
        group.tools?.flatMap((tool) => [`${group.name}.${tool.name}`, ...nestedTools(tool)]) ??
        group.name ??
        group.type,
    ),
  results: ({ input }) => input.filter(({ type }) => /_call_output$/.test(type)).map(({ output }) => textOf(output)),
  answer: (id, call) => {
    const [name, namespace] = call?.name.split(".").reverse() ?? []
    const form =
      typeof call?.args === "string"
        ? { type: "custom_tool_call", input: call.args }
        : { type: "function_call", arguments: JSON.stringify(call?.args) }
    const item = call
      ? { ...form, call_id: id, namespace, name }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] }
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id } },
    ]
  },
}

export const google: Api = {
  path: /:streamGenerateContent/,
  tools: ({ tools = [] }) => tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
  results: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .flatMap(({ functionResponse }) => functionResponse?.response ?? [])
      .map(({ output, error }) => output ?? error),
  answer: (id, call) => {
    const part = call ? { functionCall: { id, ...call } } : { text: "Done." }
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }]
  },
}

/** `seen` holds what the model was last offered, and each result as it first arrived. */
export const scriptedModel = async (api: Api, calls: ScriptedCall[]) => {
  const seen = { tools: [] as string[], results: [] as string[] }
  const server = createServer(async (request, response) => {
    if (!api.path.test(request.url!)) return response.writeHead(404).end()
    const body = await json(request)
    const tools = api.tools(body)
    const results = api.results(body)
    // A request with no tools is a side question, such as for a title.
    const isTurn = tools.length > 0
    if (isTurn) seen.tools = tools
    if (isTurn) seen.results.push(...results.slice(seen.results.length))
    response.writeHead(200, { "content-type": "text/event-stream" })
    for (const event of api.answer(`call_${results.length}`, isTurn ? calls[results.length] : undefined))
      response.write(`${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
    response.end()
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => void server.close().closeAllConnections())
  return { seen, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` }
}
