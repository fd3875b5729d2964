/** Keeps a session with one connection: opened on first use, shared, and replaced after a failure. */
import type { CallToolResult, Tool } from "@modelcontextprotocol/client"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Action } from "../../services/connections.ts"
import type { Connection } from "../../services/settings.ts"
import { beforeCall, type Fault } from "../upstream/fault.ts"
import { shared, whileAlive, within } from "../upstream/patience.ts"
import { makeWire } from "../upstream/wire.ts"
import type { Session } from "./session.ts"

/** `quiet` ends before the minute after which most clients give up. */
const SECONDS = { handshake: 8, listing: 5, quiet: 50 }

export interface Link {
  readonly connection: Connection
  readonly ready: Effect.Effect<unknown, Fault>
  readonly tools: Effect.Effect<ReadonlyArray<Tool>, Fault>
  readonly call: (tool: string, action: Action) => Effect.Effect<CallToolResult, Fault>
}

interface Held {
  readonly session: Session
  users: number
}

const attempt = <A>(work: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, Fault> =>
  Effect.tryPromise({ try: work, catch: (fault) => fault as Fault })

/** How a server that has restarted turns away a session, before it looks at the request. */
const sessionGone = ({ status }: Fault): boolean => status === 404 || status === 400

export const makeLink = Effect.fnUntraced(function* (
  connection: Connection,
): Effect.fn.Return<Link, never, Scope.Scope> {
  const wire = makeWire(connection)
  let current: Held | undefined
  yield* Effect.addFinalizer(() =>
    Effect.promise(async () => {
      await current?.session.close()
      wire.close()
    }),
  )

  const open = shared(
    Effect.gen(function* () {
      const { openSession } = yield* Effect.promise(() => import("./session.ts"))
      const session = yield* within(SECONDS.handshake)(attempt((signal) => openSession(connection, wire, signal)))
      current = { session, users: 0 }
      return current
    }).pipe(Effect.mapError(beforeCall)),
    yield* Effect.scope,
  )
  const ready = Effect.suspend(() => (current ? Effect.succeed(current) : open))

  /** A session that failed takes no new calls, and is closed only when those of other agents have ended. */
  const using = <A>(use: (session: Session) => Effect.Effect<A, Fault>): Effect.Effect<A, Fault> =>
    Effect.flatMap(ready, (held) =>
      Effect.acquireUseRelease(
        Effect.sync(() => held.users++),
        () =>
          Effect.tapError(use(held.session), ({ kind }) =>
            Effect.sync(() => {
              if (kind !== "rpc" && current === held) current = undefined
            }),
          ),
        () =>
          Effect.sync(() => {
            if (--held.users === 0 && current !== held) void held.session.close()
          }),
      ),
    ).pipe(Effect.retry({ times: 1, while: sessionGone }))

  return {
    connection,
    ready,
    tools: Effect.mapError(
      using((session) => within(SECONDS.listing)(attempt(session.list))),
      beforeCall,
    ),
    call: (tool, action) =>
      using((session) =>
        whileAlive(SECONDS.quiet, action.arguments, (alive) =>
          attempt((signal) =>
            session.call(
              tool,
              action.arguments,
              (progress) => {
                alive()
                action.onProgress?.(progress)
              },
              signal,
            ),
          ),
        ),
      ),
  }
})
