/** Lends a session for some work: within a call's time, and again on a new process if the old one is replaced. */
import { hash } from "node:crypto"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import type { Deadline, ServerRoot, SessionWork } from "../../services/lsp.ts"
import {
  RestartNeeded,
  type ServerError,
  ServerFailed,
  ServerNotReady,
  type SessionError,
} from "../../services/lsp-errors.ts"
import { type Processes, type ServerProcess, stopProcess } from "./processes.ts"

const MAX_RESTARTS = 10
const KEPT_RESTARTING = "was restarted again and again during the call"

const workOn = <A>(entry: ServerProcess, work: SessionWork<A>): Effect.Effect<A, SessionError> =>
  Deferred.await(entry.started).pipe(
    Effect.tap((session) => session.sync()),
    Effect.flatMap(work),
    // The work may wait for a fiber of the session, and that is interrupted when the server stops.
    Effect.catchAllCause((cause) =>
      entry.isStopping && Cause.isInterruptedOnly(cause) ? new RestartNeeded() : Effect.failCause(cause),
    ),
    Effect.tapErrorTag("RestartNeeded", () => Effect.sync(() => stopProcess(entry))),
    Effect.tapErrorTag("ServerFailed", () => Effect.sync(() => stopProcess(entry))),
  )

export const lendIfRunning = (
  processes: Processes,
  root: ServerRoot,
  work: SessionWork<unknown>,
): Effect.Effect<void> =>
  Effect.acquireUseRelease(
    Effect.suspend(() => Effect.fromNullable(processes.activeAt(root) && processes.acquire(root))),
    (entry) => workOn(entry, work),
    (entry) => Effect.sync(() => processes.release(entry)),
  ).pipe(Effect.ignore)

export const lend = Effect.fnUntraced(function* <A>(
  processes: Processes,
  root: ServerRoot,
  deadline: Deadline,
  work: SessionWork<A>,
): Effect.fn.Return<A, ServerError> {
  const server = root.server.name
  let used: ServerProcess | undefined
  let wasRunning = false
  const attempt = Effect.acquireUseRelease(
    Effect.sync(() => processes.acquire(root)),
    (entry) => {
      wasRunning = used?.session === undefined && entry.session !== undefined
      used = entry
      return workOn(entry, work)
    },
    (entry) => Effect.sync(() => processes.release(entry)),
  )
  const stderr = (): string => used?.session?.running.connection.child.stderr() ?? ""
  const notReady = (): ServerNotReady => new ServerNotReady({ server, seconds: deadline.seconds, stderr: stderr() })
  const timeLeft = deadline.at - (yield* Clock.currentTimeMillis)
  if (timeLeft <= 0) return yield* notReady()
  return yield* attempt.pipe(
    // A server that was running may have died just before the call, so it gets a second start.
    Effect.retry({
      times: MAX_RESTARTS,
      while: ({ _tag }) => _tag === "RestartNeeded" || (_tag === "ServerFailed" && wasRunning),
    }),
    Effect.catchTag(
      "RestartNeeded",
      (cause) => new ServerFailed({ server, reason: KEPT_RESTARTING, stderr: stderr(), cause }),
    ),
    Effect.timeoutFail({ duration: timeLeft, onTimeout: notReady }),
  )
})

/** After a timeout the process stays, so that the next call with the same texts goes on with it. */
export const lendWithTexts = <A>(
  processes: Processes,
  root: ServerRoot,
  texts: ReadonlyMap<string, string>,
  deadline: Deadline,
  work: SessionWork<A>,
): Effect.Effect<A, ServerError> => {
  const own = { ...root, texts, key: `${root.key}\0${hash("sha256", JSON.stringify([...texts]))}` }
  return Effect.tap(lend(processes, own, deadline, work), () => {
    const entry = processes.activeAt(own)
    if (entry?.users === 0) stopProcess(entry)
  })
}
