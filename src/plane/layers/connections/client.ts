/** Keeps a session with one connection: opened on first use, shared, and replaced after a failure. */
import type { CallToolResult, Tool } from "@modelcontextprotocol/client"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { CallRequest } from "../../../mcp/tool.ts"
import type { Connection } from "../../services/settings.ts"
import { beforeCall, type UpstreamError } from "../upstream/errors.ts"
import { makeHttpClient } from "../upstream/http-client.ts"
import { singleFlight } from "../upstream/single-flight.ts"
import { withIdleTimeout, withTimeout } from "../upstream/timeouts.ts"
import type { Session } from "./session.ts"

/** `idle` ends before the minute after which most clients give up. */
const SECONDS = { handshake: 8, listing: 5, idle: 50 }

export interface ConnectionClient {
  readonly connection: Connection
  readonly ready: Effect.Effect<unknown, UpstreamError>
  readonly tools: Effect.Effect<ReadonlyArray<Tool>, UpstreamError>
  readonly call: (request: CallRequest) => Effect.Effect<CallToolResult, UpstreamError>
}

interface SharedSession {
  readonly session: Session
  users: number
}

const fromPromise = <A>(work: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, UpstreamError> =>
  Effect.tryPromise({ try: work, catch: (error) => error as UpstreamError })

/** A server that has restarted refuses the old session with one of these, before it looks at the request. */
const sessionGone = ({ status }: UpstreamError): boolean => status === 404 || status === 400

export const makeClient = Effect.fnUntraced(function* (
  connection: Connection,
): Effect.fn.Return<ConnectionClient, never, Scope.Scope> {
  const http = makeHttpClient(connection)
  let current: SharedSession | undefined
  yield* Effect.addFinalizer(() =>
    Effect.promise(async () => {
      await current?.session.close()
      http.close()
    }),
  )

  const open = singleFlight(
    Effect.gen(function* () {
      const { openSession } = yield* Effect.promise(() => import("./session.ts"))
      const session = yield* withTimeout(SECONDS.handshake)(
        fromPromise((signal) => openSession(connection, http, signal)),
      )
      current = { session, users: 0 }
      return current
    }).pipe(Effect.mapError(beforeCall)),
    yield* Effect.scope,
  )
  const ready = Effect.suspend(() => (current ? Effect.succeed(current) : open))

  /** A session that failed takes no new calls, and is closed only when those of other agents have ended. */
  const withSession = <A>(
    use: (session: Session) => Effect.Effect<A, UpstreamError>,
  ): Effect.Effect<A, UpstreamError> =>
    Effect.flatMap(ready, (shared) =>
      Effect.acquireUseRelease(
        Effect.sync(() => shared.users++),
        () =>
          Effect.tapError(use(shared.session), ({ kind }) =>
            Effect.sync(() => {
              if (kind !== "rpc" && current === shared) current = undefined
            }),
          ),
        () =>
          Effect.sync(() => {
            if (--shared.users === 0 && current !== shared) void shared.session.close()
          }),
      ),
    ).pipe(Effect.retry({ times: 1, while: sessionGone }))

  return {
    connection,
    ready,
    tools: Effect.mapError(
      withSession((session) => withTimeout(SECONDS.listing)(fromPromise(session.list))),
      beforeCall,
    ),
    call: (request) =>
      withSession((session) =>
        withIdleTimeout(SECONDS.idle, request, (report) =>
          fromPromise((signal) => session.call(request, report, signal)),
        ),
      ),
  }
})
