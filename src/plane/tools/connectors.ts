/** The four tools through which an agent finds and calls the tools of its owner's connections. */
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import * as Param from "../../domain/schema/param.ts"
import { excerpt, head } from "../../domain/text/clip.ts"
import { defineTool, type Tool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { CurrentAgent } from "../services/agents.ts"
import { Connections } from "../services/connections.ts"
import { CallFailed } from "../services/failure.ts"
import { Usage } from "../services/usage.ts"
import { TOOL_ERROR, textOf } from "./failures.ts"
import { fitContent, fitText } from "./fit.ts"

const SUMMARY_LENGTH = 200
const MAX_ERROR_LENGTH = 4000

const slug = Param.string("connection.tool, as connectors__list_tools gives it")

const json = (value: object): Effect.Effect<string, never, Call> =>
  Effect.map(Call, ({ room }) => fitText(JSON.stringify(value), room))

const listConnections = defineTool({
  name: "connectors__list_connections",
  description: "Lists your owner's private connections, such as orders or email, and how many tools each allows.",
  access: "read",
  parameters: {},
  handler: () =>
    Effect.gen(function* () {
      return yield* json({ connections: (yield* Connections).list(yield* CurrentAgent) })
    }),
})

const listTools = defineTool({
  name: "connectors__list_tools",
  description:
    "Lists the connections' tools, each with its slug. A policy of `approve` means that the operator must approve each call.",
  access: "read",
  parameters: {
    connection: Param.optional(Param.string("Only this connection's tools")),
    offset: Param.optional(Param.integer("The last result's nextOffset, to get the next page")),
  },
  handler: ({ connection, offset = 0 }) =>
    Effect.gen(function* () {
      const [connections, agent, { room }] = yield* Effect.all([Connections, CurrentAgent, Call])
      const [unavailable, found] =
        connection === undefined
          ? yield* Effect.partition(
              connections.list(agent),
              ({ name }) =>
                Effect.mapError(connections.tools(agent, name), ({ code, error }) => ({
                  connection: name,
                  code,
                  error,
                })),
              { concurrency: "unbounded" },
            )
          : [[], [yield* connections.tools(agent, connection)]]
      const all = found.flat().map(({ slug, policy, description = "" }) => ({
        slug,
        policy,
        description: excerpt(description, SUMMARY_LENGTH),
      }))
      const page = (end: number): object => ({
        tools: all.slice(offset, end),
        ...(unavailable.length > 0 && { unavailable }),
        ...(end < all.length && { nextOffset: end }),
      })
      let end = offset + 1
      let size = JSON.stringify(page(end)).length + String(all.length).length
      for (; end < all.length; end++) {
        size += JSON.stringify(all[end]).length + 1
        if (size > room) break
      }
      return yield* json(page(end))
    }),
})

const getTool = defineTool({
  name: "connectors__get_tool",
  description:
    "Gives one tool's whole description and the schema of its arguments. Read it before connectors__execute.",
  access: "read",
  parameters: { slug },
  handler: (args) =>
    Effect.gen(function* () {
      return yield* json(yield* (yield* Connections).tool(yield* CurrentAgent, args.slug))
    }),
})

const execute = defineTool({
  name: "connectors__execute",
  description:
    "Calls a connection's tool. If it fails with approval_required, tell the operator; once approved, repeat the call with the same arguments and the approvalId. After a failure with `transient`, the work may have run: check before you repeat it.",
  access: "destroy",
  parameters: {
    slug,
    arguments: Param.optional(Param.record("The tool's arguments")),
    approvalId: Param.optional(Param.string("From approval_required, once the operator has approved")),
  },
  handler: (args) =>
    Effect.gen(function* () {
      const [connections, usage, agent, { room, report }] = yield* Effect.all([Connections, Usage, CurrentAgent, Call])
      const runFork = Runtime.runFork(yield* Effect.runtime<never>())
      const action = connections.execute(agent, {
        ...args,
        arguments: args.arguments ?? {},
        onProgress: (progress) => void runFork(report(progress)),
      })
      const { content, isError } = yield* usage.metered(agent.owner, ["app_actions"], action)
      if (!isError) return fitContent(content, room)
      const error =
        head(textOf({ content }), Math.min(MAX_ERROR_LENGTH, room / 2)) || `${args.slug} failed and gave no reason.`
      return yield* new CallFailed({ code: TOOL_ERROR, error })
    }),
})

export const connectorTools: ReadonlyArray<Tool<Connections | Usage | CurrentAgent | Call>> = [
  listConnections,
  listTools,
  getTool,
  execute,
]
