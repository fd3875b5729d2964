/**
 * Takes each request to its route, under `/` or `/api/`, and under the public URL's path.
 * This is the edge where a request becomes a fiber.
 */
import type { IncomingMessage, ServerResponse } from "node:http"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { answerCors, CHALLENGE, originAllowed } from "../mcp/auth.ts"
import { makeBodyReader } from "../mcp/body.ts"
import { mcpEndpoint } from "../mcp/http.ts"
import { pathOf, type RequestHandler, send } from "../mcp/http-server.ts"
import { DRAIN_SECONDS, makeProtocol } from "../mcp/protocol.ts"
import { dashboardRoutes } from "./dashboard/index.ts"
import { adminRoutes, metricsRoute } from "./http/admin.ts"
import { authenticate, memoryRoute } from "./http/agent.ts"
import { json, type Reply, type Request, type Route, type RouteError, route } from "./http/route.ts"
import { pageRoutes } from "./pages/index.ts"
import type { PlaneServices } from "./services/index.ts"
import { PlaneSettings } from "./services/settings.ts"
import { shuttingDown } from "./tools/failures.ts"
import { makeGateway } from "./tools/gateway.ts"

export interface Router {
  readonly handle: RequestHandler
  /** Gives the requests in flight a few seconds, then interrupts the rest. Each is answered either way. */
  readonly drain: Effect.Effect<void>
}

export interface RouterOptions {
  readonly allowedOrigins: ReadonlyArray<string>
  readonly metricsToken: string | undefined
}

const IDENTITY = {
  name: "bezalel-plane",
  instructions:
    "Your token's scopes decide which tools you have; health__check shows them. A failed call gives one JSON object " +
    "with `error` and `code`. If it says `transient`, the work may have run: check before you repeat it.",
}

const STATUS = { invalid: 400, unauthorized: 401, not_found: 404, conflict: 409, too_large: 413 }

const problem = (status: number, code: string, error: string): Reply => json({ error, code }, status)

const explain = (error: RouteError): Effect.Effect<Reply> => {
  if (error._tag === "Refused") return Effect.succeed(problem(STATUS[error.code], error.code, error.message))
  return Effect.as(
    Effect.logError(error.message),
    problem(503, "storage_unavailable", "the plane cannot use its storage: its log has the cause"),
  )
}

const write = (response: ServerResponse, { status, type, body, headers }: Reply): void =>
  send(response, status, type, body, {
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    ...(status === 401 && CHALLENGE),
    ...headers,
  })

/** Undefined if the path does not match, or is not validly encoded. */
const paramsOf = (pattern: string, segments: ReadonlyArray<string>): Request["params"] | undefined => {
  const wanted = pattern.split("/")
  const fits = (part: string, at: number): boolean =>
    part.startsWith(":") ? segments[at] !== "" : part === segments[at]
  if (wanted.length !== segments.length || !wanted.every(fits)) return undefined
  try {
    return Object.fromEntries(
      wanted.flatMap((part, at) =>
        part.startsWith(":") ? [[part.slice(1), decodeURIComponent(segments[at] ?? "")]] : [],
      ),
    )
  } catch {
    return undefined
  }
}

const dispatch = (
  routes: ReadonlyArray<Route>,
  request: Omit<Request, "params" | "query">,
): ReturnType<Route["handle"]> => {
  const { raw, path } = request
  const segments = path.split("/")
  const method = raw.method === "HEAD" ? "GET" : raw.method
  const others = new Set<string>()
  for (const each of routes) {
    const params = paramsOf(each.path, segments)
    if (!params) continue
    if (each.method === method) {
      const query = new URLSearchParams(raw.url?.slice(pathOf(raw).length))
      return each.handle({ ...request, params, query })
    }
    others.add(each.method)
  }
  if (others.size === 0) return Effect.succeed(problem(404, "not_found", "not found: /llms.txt lists what is here"))
  const allow = [...others].join(", ")
  return Effect.succeed({
    ...problem(405, "method_not_allowed", `method not allowed: use ${allow}`),
    headers: { allow },
  })
}

export const makeRouter = Effect.fnUntraced(function* ({
  allowedOrigins,
  metricsToken,
}: RouterOptions): Effect.fn.Return<Router, never, PlaneServices | Scope.Scope> {
  const publicUrl = new URL((yield* PlaneSettings).publicUrl)
  const origins = [publicUrl.origin, ...allowedOrigins]
  const gateway = yield* makeGateway
  const protocol = yield* makeProtocol(IDENTITY)
  const readBody = makeBodyReader()
  const mcp = mcpEndpoint(protocol, readBody)
  const inFlight = yield* FiberSet.make()
  const fork = yield* FiberSet.runtime(inFlight)<PlaneServices>()
  const routes: ReadonlyArray<Route> = [
    route("GET", "/health", () => Effect.succeed(json({ status: "ok" }))),
    memoryRoute(gateway),
    ...adminRoutes,
    metricsRoute(gateway.metrics, metricsToken),
    ...dashboardRoutes,
    ...pageRoutes,
  ]

  // A proxy may leave the public URL's path on a request. One that starts like a route could not be told from the route.
  const base = publicUrl.pathname.replace(/\/$/, "")
  const first = (path: string): string | undefined => path.split("/")[1]
  const distinct = !["/mcp", ...routes.map(({ path }) => path)].some((path) => first(path) === first(base))
  const prefixes = distinct ? [`${base}/api`, base, "/api"] : ["/api"]

  const answer = (
    request: IncomingMessage,
    response: ServerResponse,
    prefix: string,
    path: string,
  ): Effect.Effect<void, RouteError, PlaneServices> => {
    if (path === "/mcp")
      return Effect.flatMap(authenticate(request), (agent) =>
        Effect.promise(() => mcp(request, response, gateway.toolbox(agent), agent.id)),
      )
    const reply = dispatch(routes, { raw: request, prefix, path, readBody: (limit) => readBody(response, limit) })
    return Effect.map(reply, (made) => write(response, made))
  }

  const handle: RequestHandler = (request, response) => {
    const whole = pathOf(request)
    const prefix = prefixes.find((each) => `${whole}/`.startsWith(`${each}/`)) ?? ""
    const path = whole.slice(prefix.length).replace(/\/$/, "") || "/"
    if (!originAllowed(request.headers.origin, request.socket.localPort, origins)) {
      return write(response, problem(403, "origin_not_allowed", "this origin is not allowed: see --public-url"))
    }
    if (answerCors(request, response)) return
    const fail = (reply: Reply): void => void (response.headersSent ? response.destroy() : write(response, reply))
    const { error, code, transient } = shuttingDown
    fork(
      Effect.suspend(() => answer(request, response, prefix, path)).pipe(
        Effect.catchAll((failure) => Effect.map(explain(failure), fail)),
        Effect.catchAllDefect((defect) =>
          request.socket.destroyed
            ? Effect.void
            : Effect.map(Effect.logError("a request failed unexpectedly", defect), () =>
                fail(problem(500, "internal_error", "internal error")),
              ),
        ),
        Effect.onInterrupt(() => Effect.sync(() => fail(json({ error, code, transient }, 503)))),
      ),
    )
  }

  const drainRoutes = Effect.suspend(() => Fiber.awaitAll([...inFlight])).pipe(
    Effect.interruptible,
    Effect.timeoutOption(`${DRAIN_SECONDS} seconds`),
    Effect.zipRight(FiberSet.clear(inFlight)),
  )
  return { handle, drain: Effect.all([protocol.drain, drainRoutes], { concurrency: 2, discard: true }) }
})
