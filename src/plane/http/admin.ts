/** The operator's routes, behind the admin token. */
import * as Effect from "effect/Effect"
import * as Param from "../../domain/schema/param.ts"
import { bearerToken, tokenMatcher } from "../../mcp/auth.ts"
import { type CallMetrics, METRICS_TYPE } from "../../mcp/metrics.ts"
import { Admin } from "../services/admin.ts"
import { Agents } from "../services/agents.ts"
import { Approvals } from "../services/approvals.ts"
import { Audit } from "../services/audit.ts"
import { decodeRequest, Refused } from "../services/failure.ts"
import { Usage } from "../services/usage.ts"
import { json, jsonBody, type Route, route } from "./route.ts"

const AUDIT_PAGE = { usual: 100, most: 1000 }

const decisionBody = Param.object({ decision: Param.choice(["approve", "deny"], "") })

const auditQuery = Param.object({
  owner: Param.optional(Param.text("")),
  before: Param.optional(Param.integer("")),
  limit: Param.optional(Param.integer("", { min: 1, max: AUDIT_PAGE.most })),
})

const routes: ReadonlyArray<Route> = [
  route("GET", "/admin/agents", () =>
    Effect.flatMap(Agents, ({ list }) => Effect.map(list, (agents) => json({ agents }))),
  ),
  route("POST", "/admin/agents", (request) =>
    Effect.gen(function* () {
      const { agent, token } = yield* (yield* Agents).create(yield* jsonBody(request))
      return json({ ...agent, token }, 201)
    }),
  ),
  route("DELETE", "/admin/agents/:id", ({ params: { id = "" } }) =>
    Effect.flatMap(Agents, ({ revoke }) => Effect.map(revoke(id), json)),
  ),
  route("GET", "/admin/approvals", () =>
    Effect.flatMap(Approvals, ({ list }) => Effect.map(list, (approvals) => json({ approvals }))),
  ),
  route("GET", "/admin/approvals/:id", ({ params: { id } }) =>
    Effect.gen(function* () {
      const approval = (yield* (yield* Approvals).list).find((each) => each.id === id)
      return approval ? json(approval) : yield* new Refused({ code: "not_found", problem: "no approval has this id" })
    }),
  ),
  route("POST", "/admin/approvals/:id", (request) =>
    Effect.gen(function* () {
      const { decision } = yield* decodeRequest(decisionBody, yield* jsonBody(request))
      return json(yield* (yield* Approvals).decide(request.params.id ?? "", decision))
    }),
  ),
  route("GET", "/admin/owners", () =>
    Effect.flatMap(Usage, (usage) => Effect.map(usage.owners, (owners) => json({ owners }))),
  ),
  route("GET", "/admin/owners/:id", ({ params: { id = "" } }) =>
    Effect.flatMap(Usage, ({ owner }) => Effect.map(owner(id), json)),
  ),
  route("PUT", "/admin/owners/:id", (request) =>
    Effect.gen(function* () {
      return json(yield* (yield* Usage).setOwner(request.params.id ?? "", yield* jsonBody(request)))
    }),
  ),
  route("GET", "/admin/audit", ({ query }) =>
    Effect.gen(function* () {
      const { limit = AUDIT_PAGE.usual, ...filter } = yield* decodeRequest(auditQuery, Object.fromEntries(query))
      return json({ events: yield* (yield* Audit).events({ ...filter, limit }) })
    }),
  ),
]

const notAdmin = (): Refused =>
  new Refused({
    code: "unauthorized",
    problem: "unauthorized: send the admin token as 'Authorization: Bearer <token>'",
  })

const adminOnly = (inner: Route): Route => ({
  ...inner,
  handle: (request) =>
    Effect.flatMap(Admin, ({ accepts }) => accepts(bearerToken(request.raw))).pipe(
      Effect.flatMap((accepted) => (accepted ? inner.handle(request) : notAdmin())),
      Effect.catchTag("TooManyGuesses", ({ message, seconds }) =>
        Effect.succeed(json({ error: message, code: "too_many_guesses" }, 429, { "retry-after": String(seconds) })),
      ),
    ),
})

export const adminRoutes: ReadonlyArray<Route> = routes.map(adminOnly)

/** The metrics token is tried first, so that a scrape is never counted as a guess at the admin token, or held up by one. */
export const metricsRoute = (metrics: CallMetrics, metricsToken: string | undefined): Route => {
  const isMetricsToken = metricsToken === undefined ? () => false : tokenMatcher(metricsToken)
  const open = route("GET", "/metrics", () =>
    Effect.sync(() => ({ status: 200, type: METRICS_TYPE, body: metrics.render([]) })),
  )
  const forAdmin = adminOnly(open)
  return { ...open, handle: (request) => (isMetricsToken(bearerToken(request.raw)) ? open : forAdmin).handle(request) }
}
