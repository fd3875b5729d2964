/** What a route of the plane is: an Effect from a request to a reply, over the plane's services. */
import { isUtf8 } from "node:buffer"
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http"
import * as Effect from "effect/Effect"
import type { StorageError } from "../../domain/errors/storage.ts"
import { isRecord } from "../../domain/schema/json.ts"
import { invalidRequest, Refused } from "../services/failure.ts"
import type { PlaneServices } from "../services/index.ts"

const MAX_BODY_BYTES = 64 * 1024

export interface Request {
  /** Without the query, the prefix or a slash at the end. */
  readonly path: string
  /** What came before the path: the public URL's path, `/api`, both or nothing. */
  readonly prefix: string
  /** The decoded `:name` segments of the route's path. */
  readonly params: Readonly<Record<string, string>>
  readonly query: URLSearchParams
  readonly raw: IncomingMessage
  /** Undefined if the body is over the limit. */
  readonly readBody: (limit: number) => Promise<Buffer | undefined>
}

export interface Reply {
  readonly status: number
  readonly type: string
  readonly body: string
  readonly headers?: OutgoingHttpHeaders | undefined
}

export type RouteError = Refused | StorageError

/** The router has already refused a request from a foreign origin. A route checks its own credentials. */
export interface Route<R = PlaneServices> {
  /** GET also answers HEAD. */
  readonly method: "GET" | "POST" | "PUT" | "DELETE"
  /** Such as `/skills/:name`. The first route that matches is taken. */
  readonly path: string
  readonly handle: (request: Request) => Effect.Effect<Reply, RouteError, R>
}

export const route = <R = never>(method: Route["method"], path: string, handle: Route<R>["handle"]): Route<R> => ({
  method,
  path,
  handle,
})

const replyOf =
  (type: string) =>
  (body: string, status = 200, headers?: OutgoingHttpHeaders): Reply => ({ status, type, body, headers })

type Replier = ReturnType<typeof replyOf>

export const html: Replier = replyOf("text/html; charset=utf-8")
export const markdown: Replier = replyOf("text/markdown; charset=utf-8")
export const text: Replier = replyOf("text/plain; charset=utf-8")

export const json = (body: unknown, status = 200, headers?: OutgoingHttpHeaders): Reply =>
  replyOf("application/json")(JSON.stringify(body), status, headers)

export const redirect = (location: string, headers?: OutgoingHttpHeaders): Reply =>
  text("", 303, { ...headers, location })

const textBody = Effect.fnUntraced(function* ({ readBody }: Request, limit: number): Effect.fn.Return<string, Refused> {
  const bytes = yield* Effect.tryPromise({
    try: () => readBody(limit),
    catch: (cause) => invalidRequest("the body did not arrive whole", cause),
  })
  if (!bytes) return yield* new Refused({ code: "too_large", problem: `the body is over ${limit} bytes` })
  if (!isUtf8(bytes)) return yield* invalidRequest("the body is not UTF-8")
  return new TextDecoder().decode(bytes)
})

export const formBody = (request: Request): Effect.Effect<URLSearchParams, Refused> =>
  Effect.map(textBody(request, MAX_BODY_BYTES), (body) => new URLSearchParams(body))

/** An empty body counts as `{}`. */
export const jsonBody = (request: Request, limit = MAX_BODY_BYTES): Effect.Effect<Record<string, unknown>, Refused> =>
  textBody(request, limit).pipe(
    Effect.tryMap({
      try: (body): unknown => JSON.parse(body.trim() || "{}"),
      catch: (cause) => invalidRequest("the body is not JSON", cause),
    }),
    Effect.filterOrFail(isRecord, () => invalidRequest("the body must be a JSON object")),
  )
