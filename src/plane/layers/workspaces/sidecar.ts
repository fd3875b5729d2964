/** One sidecar: its remembered tools, and calls that end when it stops answering. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { CallRequest, CallResult, Listing } from "../../../mcp/tool.ts"
import type { Upstream } from "../../services/settings.ts"
import { beforeCall, Fault, redactor } from "../upstream/fault.ts"
import { shared, whileAlive, within } from "../upstream/patience.ts"
import { makeWire } from "../upstream/wire.ts"
import { makeRpc } from "./rpc.ts"

const SECONDS = {
  /** How long a listing is trusted while no socket closes. */
  fresh: 30,
  probe: 5,
  /** How long a caller waits for a listing, without and with an older one to fall back on. */
  firstListing: 3,
  newListing: 0.5,
  /** How long a report of health waits. */
  health: 1,
  /** Between probes while a call runs. */
  heartbeat: 4,
  /** Over the longest default wait of a tool that may send no progress, a download. */
  quiet: 130,
}

/** The names of the plane's own tools. */
export const RESERVED: RegExp = /^(health__|connectors__|bezial_)/

const isListings = Schema.is(
  Schema.Array(Schema.Struct({ name: Schema.String, inputSchema: Schema.Struct({ type: Schema.Literal("object") }) })),
)

const isContent = Schema.is(
  Schema.Array(
    Schema.Union(
      Schema.Struct({ type: Schema.Literal("text"), text: Schema.String }),
      Schema.Struct({ type: Schema.Literal("image"), data: Schema.String, mimeType: Schema.String }),
    ),
  ),
)

export interface Sidecar {
  readonly upstream: Upstream
  readonly tools: Effect.Effect<ReadonlyArray<Listing>, Fault>
  /** Asks the sidecar now. One that has been silent is reported so at once, until it answers. */
  readonly check: Effect.Effect<unknown, Fault>
  readonly call: (request: CallRequest, meta: Record<string, unknown>) => Effect.Effect<CallResult, Fault>
}

export const makeSidecar = Effect.fnUntraced(function* (
  upstream: Upstream,
): Effect.fn.Return<Sidecar, never, Scope.Scope> {
  const clock = yield* Effect.clock
  let known: ReadonlyArray<Listing> | undefined
  let freshUntil = 0
  let silent = false
  const scope = yield* Effect.scope
  const distrust = (): void => {
    freshUntil = 0
  }
  const wire = makeWire(upstream, distrust)
  yield* Effect.addFinalizer(() => Effect.sync(wire.close))
  const rpc = makeRpc(wire, redactor(upstream))

  const hear = (fault?: Fault): Effect.Effect<void> =>
    Effect.sync(() => {
      silent = fault?.kind === "silent" || fault?.kind === "unreachable"
    })
  const probe = shared(
    rpc("tools/list", {}).pipe(
      Effect.flatMap(({ tools }) => {
        if (!isListings(tools)) return new Fault({ kind: "garbage", ran: false })
        known = tools.filter(({ name }) => !RESERVED.test(name))
        freshUntil = clock.unsafeCurrentTimeMillis() + SECONDS.fresh * 1000
        return Effect.succeed(known)
      }),
      within(SECONDS.probe),
      Effect.tapBoth({ onSuccess: () => hear(), onFailure: hear }),
      Effect.mapError(beforeCall),
    ),
    scope,
  )
  const check = Effect.suspend(() =>
    silent
      ? Effect.zipRight(Effect.forkIn(Effect.ignore(probe), scope), new Fault({ kind: "silent", ran: false }))
      : Effect.tapError(within(SECONDS.health)(probe), hear),
  )

  const tools = Effect.suspend(() => {
    const last = known
    if (!last) return within(SECONDS.firstListing)(probe)
    if (clock.unsafeCurrentTimeMillis() < freshUntil) return Effect.succeed(last)
    return Effect.orElseSucceed(within(SECONDS.newListing)(probe), () => last)
  })

  // A refused connection is no sign of death: a sidecar that is shutting down still finishes its calls.
  const heartbeat = Effect.catchIf(
    probe,
    ({ kind }) => kind !== "silent" && kind !== "unreachable",
    () => Effect.void,
  )
  const frozen = Effect.retry(heartbeat, { times: 1 }).pipe(
    Effect.delay(SECONDS.heartbeat * 1000),
    Effect.forever,
    Effect.mapError(() => new Fault({ kind: "silent", ran: true })),
    Effect.interruptible,
  )

  const call: Sidecar["call"] = ({ name, args, onProgress }, meta) =>
    whileAlive(SECONDS.quiet, args, (alive) => {
      // Progress is asked for even when the agent wants none: it tells a long call from a stuck one.
      const answer = rpc("tools/call", { name, arguments: args, _meta: { ...meta, progressToken: 1 } }, (progress) => {
        alive()
        onProgress?.(progress)
      })
      return Effect.raceFirst(answer, frozen)
    }).pipe(
      Effect.flatMap(({ content, isError }) =>
        isContent(content)
          ? Effect.succeed<CallResult>(isError === true ? { content, isError } : { content })
          : new Fault({ kind: "garbage", ran: true }),
      ),
      Effect.tapError(() => Effect.sync(distrust)),
    )

  return { upstream, tools, check, call }
})
