/** What a route of the plane is: an Effect from a request to a reply, over the plane's services. */
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import type { StorageError } from "../../domain/errors/storage.ts"
import { isRecord } from "../../domain/schema/json.ts"
import type { Admin } from "../services/admin.ts"
import type { Agents } from "../services/agents.ts"
import type { Approvals } from "../services/approvals.ts"
import type { Audit } from "../services/audit.ts"
import type { OperatorError } from "../services/failure.ts"
import type { Sessions } from "../services/sessions.ts"
import type { PlaneSettings } from "../services/settings.ts"
import type { Usage } from "../services/usage.ts"
import type { Workspaces } from "../services/workspaces.ts"

const MAX_BODY_BYTES = 64 * 1024

export type RouteServices = PlaneSettings | Admin | Agents | Approvals | Audit | Sessions | Usage | Workspaces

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

/** The router answers it, like the other errors of a route, with JSON: `error` and `code`. */
export class Refused extends Data.TaggedError("Refused")<{
  readonly status: number
  readonly code: "invalid" | "unauthorized" | "not_found" | "too_large"
  readonly problem: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return this.problem
  }
}

export type RouteError = Refused | OperatorError | StorageError

/** The router has already refused a request from a foreign origin. A route checks its own credentials. */
export interface Route<R = RouteServices> {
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

const badBody = (problem: string, cause?: unknown): Refused =>
  new Refused({ status: 400, code: "invalid", problem, cause })

const textBody = ({ readBody }: Request, limit: number): Effect.Effect<string, Refused> =>
  Effect.flatMap(
    Effect.tryPromise({
      try: () => readBody(limit),
      catch: (cause) => badBody("the body did not arrive whole", cause),
    }),
    (bytes) =>
      bytes
        ? Effect.try({
            try: () => new TextDecoder("utf-8", { fatal: true }).decode(bytes),
            catch: (cause) => badBody("the body is not UTF-8", cause),
          })
        : new Refused({ status: 413, code: "too_large", problem: `the body is over ${limit} bytes` }),
  )

export const formBody = (request: Request): Effect.Effect<URLSearchParams, Refused> =>
  Effect.map(textBody(request, MAX_BODY_BYTES), (body) => new URLSearchParams(body))

/** An empty body counts as `{}`. */
export const jsonBody = (request: Request, limit = MAX_BODY_BYTES): Effect.Effect<Record<string, unknown>, Refused> =>
  textBody(request, limit).pipe(
    Effect.tryMap({
      try: (body): unknown => JSON.parse(body.trim() || "{}"),
      catch: (cause) => badBody("the body is not JSON", cause),
    }),
    Effect.filterOrFail(isRecord, () => badBody("the body must be a JSON object")),
  )
