/** The operator's dashboard. Every form is answered with a redirect, so that a reload repeats nothing. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { StorageError } from "../../domain/errors/storage.ts"
import { tokenMatcher } from "../../mcp/auth.ts"
import { formBody, type Request, type Route, type RouteServices, redirect, route } from "../http/route.ts"
import { Admin } from "../services/admin.ts"
import { Agents } from "../services/agents.ts"
import { Approvals } from "../services/approvals.ts"
import { OperatorError } from "../services/failure.ts"
import { mintRequest } from "./agents.ts"
import { overviewPage, refusalPage, signInPage } from "./overview.ts"
import { withQuery } from "./parts.ts"
import { type Notice, SESSION_SECONDS, type Session, Sessions } from "./sessions.ts"
import { type Visit, visitOf } from "./visit.ts"

interface Submission {
  readonly request: Request
  readonly sent: URLSearchParams
  readonly visit: Visit
  readonly session: Session
}

/** A form that only a signed-in operator can send, and only from the dashboard itself. */
const guarded = (path: string, handle: (submission: Submission) => ReturnType<Route["handle"]>): Route =>
  route(
    "POST",
    `/dashboard${path}`,
    Effect.fn("dashboard.submit")(function* (request: Request) {
      const visit = yield* visitOf(request)
      const { home, session } = visit
      if (!visit.ownOrigin) return refusalPage(home)
      if (!session) return signInPage(home, 401, "You are signed out, so nothing was changed.")
      const sent = yield* formBody(request)
      if (!tokenMatcher(session.csrf)(sent.get("csrf") ?? undefined)) return refusalPage(home)
      return yield* handle({ request, sent, visit, session })
    }),
  )

const action = (
  path: string,
  act: (submission: Submission) => Effect.Effect<Notice, OperatorError | StorageError, RouteServices>,
): Route =>
  guarded(path, (submission) =>
    act(submission).pipe(
      Effect.catchAll(({ message }) => Effect.succeed<Notice>({ kind: "problem", message, form: submission.sent })),
      Effect.map((notice) => {
        submission.session.notices.push(notice)
        return redirect(withQuery(submission.visit.home, submission.request.query))
      }),
      // A browser that leaves halfway must not lose the token of an agent that now exists.
      Effect.uninterruptible,
    ),
  )

const mint = Effect.fn("dashboard.mint")(function* ({ sent, session }: Submission) {
  const once = sent.get("once") ?? ""
  if (session.spent.has(once)) {
    return { kind: "done", message: "That form had been sent already, so no second agent was minted." } as const
  }
  session.spent.add(once)
  const minted = yield* (yield* Agents)
    .create(mintRequest(sent, yield* Clock.currentTimeMillis))
    .pipe(Effect.tapError(() => Effect.sync(() => session.spent.delete(once))))
  return { kind: "minted", ...minted } as const
})

const revoke = Effect.fn("dashboard.revoke")(function* ({ request }: Submission) {
  const { name } = yield* (yield* Agents).revoke(request.params.id ?? "")
  return { kind: "done", message: `Revoked ${name}. Its token no longer works.` } as const
})

const decide = Effect.fn("dashboard.decide")(function* ({ request, sent }: Submission) {
  const decision = sent.get("decision")
  if (decision !== "approve" && decision !== "deny") {
    return yield* new OperatorError({ kind: "invalid", problem: "The decision must be approve or deny." })
  }
  const { slug, state } = yield* (yield* Approvals).decide(request.params.id ?? "", decision)
  return { kind: "done", message: `The call to ${slug} is ${state}.` } as const
})

const signIn = Effect.fn("dashboard.signIn")(function* (request: Request) {
  const { home, ownOrigin, sessionId, cookie } = yield* visitOf(request)
  if (!ownOrigin) return refusalPage(home)
  const token = (yield* formBody(request)).get("token")?.trim()
  const accepted = yield* Effect.either((yield* Admin).accepts(token))
  if (accepted._tag === "Left") return signInPage(home, 429, accepted.left.message)
  if (!accepted.right) return signInPage(home, 401, "That is not the admin token.")
  const sessions = yield* Sessions
  sessions.close(sessionId)
  return redirect(home, { "set-cookie": cookie(sessions.open(yield* Clock.currentTimeMillis), SESSION_SECONDS) })
})

export const dashboardRoutes: ReadonlyArray<Route> = [
  route("GET", "/dashboard", (request) =>
    Effect.flatMap(visitOf(request), ({ home, session }) =>
      session ? overviewPage(request, home, session) : Effect.succeed(signInPage(home)),
    ),
  ),
  // A refused token leaves this in the address bar.
  route("GET", "/dashboard/sign-in", (request) => Effect.map(visitOf(request), ({ home }) => redirect(home))),
  route("POST", "/dashboard/sign-in", signIn),
  guarded("/sign-out", ({ visit }) =>
    Effect.map(Sessions, (sessions) => {
      sessions.close(visit.sessionId)
      return redirect(visit.home, { "set-cookie": visit.cookie("", 0) })
    }),
  ),
  action("/agents", mint),
  action("/agents/:id/revoke", revoke),
  action("/approvals/:id", decide),
]
