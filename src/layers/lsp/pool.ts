/** Work on a language server: within a call's time, and again on a new process if the old one is replaced. */
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { type ServerError, ServerFailed, ServerNotReady } from "../../services/lsp.ts"
import type { LanguageServerConfig } from "../../services/settings.ts"
import { Retired } from "./connection.ts"
import type { Session, SessionError } from "./session.ts"
import type { Site } from "./sites.ts"
import { retire, type SessionServices, type Slot, Slots } from "./slots.ts"

/** The time that one call has, by the Clock service. */
export interface Deadline {
  readonly at: number
  readonly seconds: number
}

type Work<A> = (session: Session) => Effect.Effect<A, SessionError>

export interface Pool {
  /**
   * Does work on a server that has caught up with the disk. If the server is replaced meanwhile, the work starts again.
   * The work must not use another site: with every process taken by such work, none could go on.
   */
  readonly use: <A>(site: Site, deadline: Deadline, work: Work<A>) => Effect.Effect<A, ServerError>
  readonly runningServers: () => ReadonlyArray<LanguageServerConfig>
  /** How many processes there are. */
  readonly size: () => number
  /** The site's session, if its server is running. To ask it anything, go through `use` or `useRunning`. */
  readonly sessionAt: (site: Site) => Session | undefined
  /** As `use`, but never starts a server, and gives up quietly if there is none or it fails. */
  readonly useRunning: (site: Site, work: Work<unknown>) => Effect.Effect<void>
  /** Gives the names of the servers that it stopped. */
  readonly stop: (name: string | undefined) => Effect.Effect<ReadonlyArray<string>>
}

const REPLACEMENTS = 10

const workOn = <A>(slot: Slot, work: Work<A>): Effect.Effect<A, SessionError> =>
  Deferred.await(slot.started).pipe(
    Effect.tap((session) => session.catchUp),
    Effect.flatMap(work),
    // The work may wait for a fiber of the session, and that is interrupted when the server stops.
    Effect.catchAllCause((cause) =>
      slot.stopping && Cause.isInterruptedOnly(cause) ? new Retired() : Effect.failCause(cause),
    ),
    Effect.tapError(({ _tag }) => Effect.sync(() => (_tag === "Retired" || _tag === "ServerFailed") && retire(slot))),
  )

const useRunning = (slots: Slots, site: Site, work: Work<unknown>): Effect.Effect<void> =>
  Effect.acquireUseRelease(
    Effect.suspend(() => {
      const slot = slots.activeAt(site)
      if (slot) slot.users++
      return Effect.fromNullable(slot)
    }),
    (slot) => workOn(slot, work),
    (slot) => slots.release(slot),
  ).pipe(Effect.ignore)

const use = <A>(slots: Slots, site: Site, deadline: Deadline, work: Work<A>): Effect.Effect<A, ServerError> =>
  Effect.gen(function* () {
    const server = site.server.name
    let used: Slot | undefined
    let wasRunning = false
    const once = Effect.acquireUseRelease(
      slots.claim(site),
      (slot) => {
        wasRunning = used?.session === undefined && slot.session !== undefined
        used = slot
        return workOn(slot, work)
      },
      (slot) => slots.release(slot),
    )
    const stderr = (): string => used?.session?.connection.stderr() ?? ""
    const late = (): ServerNotReady => new ServerNotReady({ server, seconds: deadline.seconds, stderr: stderr() })
    const left = deadline.at - (yield* Clock.currentTimeMillis)
    if (left <= 0) return yield* late()
    return yield* once.pipe(
      // A server that was running may have died just before the call, so it gets a second start.
      Effect.retry({
        times: REPLACEMENTS,
        while: ({ _tag }) => _tag === "Retired" || (_tag === "ServerFailed" && wasRunning),
      }),
      Effect.mapError((error) =>
        error._tag === "Retired"
          ? new ServerFailed({ server, reason: "was restarted again and again during the call", stderr: stderr() })
          : error,
      ),
      Effect.timeoutFail({ duration: left, onTimeout: late }),
    )
  })

const stop = Effect.fnUntraced(function* (slots: Slots, name: string | undefined) {
  const chosen = slots.all().filter(({ site }) => name === undefined || name === site.server.name)
  const names = new Set(chosen.filter(({ stopping }) => !stopping).map(({ site }) => site.server.name))
  chosen.forEach(retire)
  yield* Effect.forEach(chosen, ({ gone }) => Deferred.await(gone))
  return [...names].sort()
})

export const makePool: Effect.Effect<Pool, never, Scope.Scope | SessionServices> = Effect.gen(function* () {
  const lives = yield* FiberSet.make()
  const slots = new Slots(yield* Effect.context<SessionServices>(), yield* Effect.clock, lives)
  // Servers take their leave side by side, so that the time to exit does not grow with their number.
  yield* Effect.addFinalizer(() => Effect.suspend(() => Fiber.interruptAll([...lives])))
  return {
    use: (site, deadline, work) => use(slots, site, deadline, work),
    useRunning: (site, work) => useRunning(slots, site, work),
    sessionAt: (site) => slots.activeAt(site)?.session,
    size: () => slots.processes,
    runningServers: () => [...new Map(slots.active().map(({ site }) => [site.server.name, site.server])).values()],
    stop: (name) => stop(slots, name),
  }
})
