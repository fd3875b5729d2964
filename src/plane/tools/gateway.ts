/** The plane's call path. It is built once: an agent's toolbox is only a view of it, so agents cost no memory. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { Budget } from "../../domain/budget/budget.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { CallMetrics } from "../../mcp/metrics.ts"
import { observer } from "../../mcp/observe.ts"
import type { CallRequest, CallResult, Listing } from "../../mcp/tool.ts"
import type { Toolbox } from "../../mcp/toolbox.ts"
import { checkArgumentNames } from "../../mcp/unknown-arguments.ts"
import { Caller } from "../../memory/services/memory.ts"
import { Call } from "../../services/call.ts"
import { type Agent, type AgentScope, CurrentAgent, principalOf, Tenure } from "../services/agents.ts"
import { Audit } from "../services/audit.ts"
import { CallFailed } from "../services/failure.ts"
import { PlaneSettings } from "../services/settings.ts"
import { Usage } from "../services/usage.ts"
import { Workspaces } from "../services/workspaces.ts"
import { type OwnTool, ownTools, SIDECAR_TOOLS, type ToolServices } from "./catalog.ts"
import { asCallFailed, failureResult, outcomeOf, shuttingDown, sidecarFailure, TOOL_ERROR } from "./failures.ts"
import { type AgentRequest, oncePerKey } from "./keys.ts"

export interface Gateway {
  readonly toolbox: (agent: Agent) => Toolbox
  readonly metrics: CallMetrics
}

type Shared = Exclude<ToolServices, Call | Caller | CurrentAgent>
export type GatewayServices = Shared | PlaneSettings | Workspaces | Usage | Audit | Tenure

const holds = ({ scopes }: Agent, scope: AgentScope | undefined): boolean =>
  scope === undefined || scopes.includes(scope)

const missing = (scope: AgentScope | undefined): CallFailed =>
  new CallFailed({ code: "missing_scope", error: `Token is missing the '${scope}' scope` })

const unknownTool = (name: string): CallFailed =>
  new CallFailed({
    code: "unknown_tool",
    error: `Unknown tool: ${excerpt(name, 80)}. tools/list shows the ones you have.`,
  })

/**
 * Whether a failure is the answer to every repeat of its key. It is if the work ran or may have, unless a repeat is safe:
 * a sidecar recognises the key itself, and storage that failed has kept nothing.
 */
const isFinal = ({ code, transient }: CallFailed, forwarded: boolean): boolean =>
  code === TOOL_ERROR || (transient === true && !forwarded && code !== "storage_unavailable")

const interrupted = failureResult(shuttingDown)

export const makeGateway: Effect.Effect<Gateway, never, GatewayServices | Scope.Scope> = Effect.gen(function* () {
  const services = yield* Effect.context<Shared>()
  const { maxOutput, connections } = yield* PlaneSettings
  const workspaces = yield* Workspaces
  const usage = yield* Usage
  const audit = yield* Audit
  const tenure = yield* Tenure
  const metrics = new CallMetrics()
  const observe = yield* observer(metrics)

  // The one rule: a name is the plane's own or else the sidecar's, and the token holds the scope of whichever it is.
  const list = (agent: Agent): Effect.Effect<ReadonlyArray<Listing>> => {
    const own = [...ownTools.values()].filter(({ scope }) => holds(agent, scope)).map(({ tool }) => tool.listing)
    if (!holds(agent, "workspace")) return Effect.succeed(own)
    return Effect.match(workspaces.tools(agent), {
      onFailure: () => own,
      onSuccess: (theirs) => [...own, ...theirs.filter(({ name }) => !ownTools.has(name))],
    })
  }

  const admit = (agent: Agent, name: string): Effect.Effect<void, CallFailed> => {
    const own = ownTools.get(name)
    if (own) return holds(agent, own.scope) ? Effect.void : missing(own.scope)
    const offered = Effect.map(workspaces.tools(agent), (tools) => tools.some((tool) => tool.name === name))
    if (holds(agent, "workspace")) return Effect.flatMap(offered, (is) => (is ? Effect.void : unknownTool(name)))
    if (SIDECAR_TOOLS.has(name)) return missing("workspace")
    return Effect.flatMap(
      Effect.orElseSucceed(offered, () => false),
      (is) => (is ? missing("workspace") : unknownTool(name)),
    )
  }

  const runOwn = ({ tool, scope }: OwnTool, request: AgentRequest): Effect.Effect<CallResult, CallFailed> => {
    const { agent, args, onProgress } = request
    const actor = { principal: principalOf(agent), space: "default", tenant: agent.owner }
    const context = services.pipe(
      Context.add(CurrentAgent, agent),
      Context.add(Caller, { current: Effect.succeed(actor) }),
      Context.add(Call, {
        budget: new Budget(maxOutput),
        room: maxOutput,
        report: (progress) => Effect.sync(() => onProgress?.(progress)),
      }),
    )
    // A result is JSON, which a note about an ignored argument would spoil. Only the health check lets one pass.
    return checkArgumentNames(tool, args, scope !== undefined).pipe(
      Effect.flatMap(() => tool.run(args)),
      Effect.provide(context),
      asCallFailed,
      Effect.map((output) => ({ content: typeof output === "string" ? [{ type: "text", text: output }] : output })),
    )
  }

  const forward = (request: AgentRequest): Effect.Effect<CallResult, CallFailed> =>
    Effect.filterOrFail(workspaces.call(request.agent, request), (result) => !result.isError, sidecarFailure)

  /** What fails here is not stored against a key. */
  const run = (request: AgentRequest): Effect.Effect<CallResult, CallFailed> => {
    const own = ownTools.get(request.name)
    const allowances = own?.allowances ?? ["tool_calls"]
    const work = Effect.catchIf(
      Effect.suspend(() => (own ? runOwn(own, request) : forward(request))),
      (failure) => isFinal(failure, !own),
      (failure) => Effect.succeed(failureResult(failure)),
    )
    const { agent, onEnd = () => Effect.void } = request
    return Effect.tapBoth(
      tenure.during(agent, allowances.length > 0 ? usage.metered(agent.owner, allowances, work) : work),
      {
        onSuccess: (result) => onEnd(outcomeOf(result)),
        onFailure: ({ code }) => onEnd(code),
      },
    )
  }
  const runOnce = yield* oncePerKey(run)

  /** Only a slug from the config file: anything else is a caller's own text. */
  const subjectOf = ({ owner }: Agent, { name, args: { slug } }: CallRequest): string | undefined => {
    if (ownTools.get(name)?.scope !== "connectors" || typeof slug !== "string") return undefined
    const known = connections.some(
      (each) =>
        each.owner === owner && slug.startsWith(`${each.name}.`) && each.tools.has(slug.slice(each.name.length + 1)),
    )
    return known ? slug : undefined
  }

  const call = (agent: Agent, request: CallRequest): Effect.Effect<CallResult> => {
    const { name } = request
    const start = performance.now()
    const known = ownTools.has(name) || SIDECAR_TOOLS.has(name)
    const record = (outcome: string): Effect.Effect<void> =>
      audit.record({
        owner: agent.owner,
        agentId: agent.id,
        // A token is longer than this allows.
        action: /^[\w.-]{1,64}$/.test(name) ? name : "unknown",
        subject: subjectOf(agent, request),
        outcome,
        ms: Math.round(performance.now() - start),
      })
    // A keyed call goes on without its caller, and `cancelled` must not be the last word on it.
    let left = false
    const onEnd = (outcome: string): Effect.Effect<void> => (left ? record(outcome) : Effect.void)
    const answer = admit(agent, name).pipe(
      Effect.flatMap(() => runOnce({ ...request, agent, onEnd })),
      asCallFailed,
      Effect.catchAll((failure) => Effect.succeed(failureResult(failure))),
      Effect.onExit((exit) => {
        left = true
        return record(exit._tag === "Success" ? outcomeOf(exit.value) : "cancelled")
      }),
    )
    return observe(known ? name : "unknown", request, answer)
  }

  return {
    metrics,
    toolbox: (agent) => ({
      metrics,
      interrupted,
      list: Effect.suspend(() => list(agent)),
      call: (request) => Effect.suspend(() => call(agent, request)),
    }),
  }
})
