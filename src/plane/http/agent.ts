/** Who an agent's request comes from, and the memory's tools as plain HTTP. */
import type { IncomingMessage } from "node:http"
import * as Effect from "effect/Effect"
import type { StorageError } from "../../domain/errors/storage.ts"
import { bearerToken } from "../../mcp/auth.ts"
import { callHeaders } from "../../mcp/http.ts"
import { textOf } from "../../mcp/tool.ts"
import { LIMITS } from "../../memory/services/memory.ts"
import { type Agent, Agents } from "../services/agents.ts"
import { type FailureCode, Refused } from "../services/failure.ts"
import type { Gateway } from "../tools/gateway.ts"
import { jsonBody, type Reply, type Route, route } from "./route.ts"

/** JSON can spell one byte in six. */
const MAX_BODY_BYTES = LIMITS.documentBytes * 7

const STATUS: Readonly<Partial<Record<FailureCode, number>>> = {
  invalid_arguments: 400,
  unauthorized: 401,
  payment_required: 402,
  missing_scope: 403,
  denied: 403,
  not_found: 404,
  unknown_tool: 404,
  idempotency_key_refused: 409,
  tool_error: 422,
  plan_limit: 429,
  internal_error: 500,
}

export const authenticate = Effect.fnUntraced(function* (
  request: IncomingMessage,
): Effect.fn.Return<Agent, Refused | StorageError, Agents> {
  const agent = yield* (yield* Agents).authenticate(bearerToken(request) ?? "")
  if (agent) return agent
  const problem = "unauthorized: send an agent's token, neither revoked nor expired, as 'Authorization: Bearer <token>'"
  return yield* new Refused({ code: "unauthorized", problem })
})

const failed = (body: string): Pick<Reply, "status" | "headers"> => {
  const { code, billing } = JSON.parse(body) as { code: FailureCode; billing?: { retryAfterSeconds: number | null } }
  const wait = billing?.retryAfterSeconds
  return { status: STATUS[code] ?? 503, headers: wait ? { "retry-after": String(wait) } : undefined }
}

export const memoryRoute = (gateway: Gateway): Route =>
  route("POST", "/memory/:verb", (request) =>
    Effect.gen(function* () {
      const { raw, params } = request
      const result = yield* gateway.toolbox(yield* authenticate(raw)).call({
        name: `bezial_${params.verb?.replaceAll("-", "_")}`,
        args: yield* jsonBody(request, MAX_BODY_BYTES),
        ...callHeaders(raw),
      })
      const body = textOf(result)
      return { type: "application/json", body, ...(result.isError ? failed(body) : { status: 200 }) }
    }),
  )
