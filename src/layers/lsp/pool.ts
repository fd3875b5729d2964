/** The servers' lives: one process for each server and root, started on first use and stopped when idle, broken or told to. */
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { FileTree } from "../../services/file-tree.ts"
import { type ServerError, ServerFailed, ServerNotReady } from "../../services/lsp-pool.ts"
import type { LanguageServerConfig, Settings } from "../../services/settings.ts"
import { type Ending, Retired } from "./connection.ts"
import { limits } from "./limits.ts"
import { type Session, type SessionError, startSession } from "./session.ts"

export interface Site {
  readonly server: LanguageServerConfig
  readonly root: string
  /** What says how these files are built or run, such as compile commands. Each has a process of its own. */
  readonly toolchainFile?: string | undefined
}

/** The time that one call has, by the Clock service. */
export interface Deadline {
  readonly at: number
  readonly seconds: number
}

type Work<A> = (session: Session) => Effect.Effect<A, SessionError>

export interface Pool {
  /** Does work on a server that has caught up with the disk. If the server is replaced meanwhile, the work starts again. */
  readonly use: <A>(site: Site, deadline: Deadline, work: Work<A>) => Effect.Effect<A, ServerError>
  readonly runningServers: () => ReadonlyArray<LanguageServerConfig>
  readonly size: () => number
  readonly runs: (site: Site) => boolean
  /** As `use`, but never starts a server, and gives up quietly if there is none or it fails. */
  readonly useRunning: (site: Site, work: Work<unknown>) => Effect.Effect<void>
  /** Gives the names of the servers that it stopped. */
  readonly stop: (name: string | undefined) => Effect.Effect<ReadonlyArray<string>>
}

interface Slot {
  readonly server: LanguageServerConfig
  readonly started: Deferred.Deferred<Session, Ending>
  readonly stop: Deferred.Deferred<void>
  /** Done once the process has gone. */
  readonly gone: Deferred.Deferred<void>
  session?: Session
  stopping: boolean
  users: number
  lastUsed: number
}

const REPLACEMENTS = 10

export const keyOfSite = ({ server, root, toolchainFile }: Site): string =>
  [server.name, root, toolchainFile].join("\0")

export const makePool: Effect.Effect<Pool, never, Scope.Scope | Settings | FileSystem | FileTree> = Effect.gen(
  function* () {
    const services = yield* Effect.context<Settings | FileSystem | FileTree>()
    const clock = yield* Effect.clock
    const slots = new Map<string, Slot>()
    const lives = yield* FiberSet.make()

    const retire = (slot: Slot): void => {
      slot.stopping = true
      Deferred.unsafeDone(slot.stop, Effect.void)
    }

    const runningSlots = (): ReadonlyArray<Slot> => [...slots.values()].filter(({ stopping }) => !stopping)
    const runs = (site: Site): boolean => slots.get(keyOfSite(site))?.stopping === false

    const idleness = (slot: Slot): Effect.Effect<void> =>
      Effect.suspend(() => {
        const left = slot.users > 0 ? limits.idleMs : slot.lastUsed + limits.idleMs - clock.unsafeCurrentTimeMillis()
        return left > 0 ? Effect.zipRight(clock.sleep(Duration.millis(left)), idleness(slot)) : Effect.void
      })

    const live = (site: Site, key: string, slot: Slot, previous: Slot | undefined): Effect.Effect<void> =>
      Effect.gen(function* () {
        if (previous) yield* Deferred.await(previous.gone)
        slot.session = yield* startSession(site)
        yield* Deferred.succeed(slot.started, slot.session)
        yield* Deferred.await(slot.session.connection.ended).pipe(
          Effect.raceFirst(Deferred.await(slot.stop)),
          Effect.raceFirst(idleness(slot)),
        )
      }).pipe(
        Effect.catchAllCause((cause) => Deferred.failCause(slot.started, cause)),
        Effect.ensuring(Effect.sync(() => retire(slot))),
        Effect.scoped,
        Effect.ensuring(
          Effect.suspend(() => {
            if (slots.get(key) === slot) slots.delete(key)
            return Effect.zipRight(Deferred.fail(slot.started, new Retired()), Deferred.succeed(slot.gone, undefined))
          }),
        ),
        Effect.asVoid,
        Effect.mapInputContext((_: Context.Context<never>) => services),
      )

    /** Finding and filling a slot is one synchronous step, so parallel first calls share it. */
    const claim = (site: Site): Effect.Effect<Slot> =>
      Effect.suspend(() => {
        const key = keyOfSite(site)
        const previous = slots.get(key)
        if (previous && !previous.stopping) {
          previous.users++
          return Effect.succeed(previous)
        }
        const running = runningSlots()
        const unused = running.filter(({ users }) => users === 0).sort((a, b) => a.lastUsed - b.lastUsed)
        unused.slice(0, Math.max(0, running.length + 1 - limits.servers)).forEach(retire)
        const slot: Slot = {
          server: site.server,
          started: Deferred.unsafeMake(FiberId.none),
          stop: Deferred.unsafeMake(FiberId.none),
          gone: Deferred.unsafeMake(FiberId.none),
          stopping: false,
          users: 1,
          lastUsed: clock.unsafeCurrentTimeMillis(),
        }
        slots.set(key, slot)
        return Effect.as(FiberSet.run(lives, Effect.interruptible(live(site, key, slot, previous))), slot)
      })

    const release = (slot: Slot): Effect.Effect<void> =>
      Effect.sync(() => {
        slot.users--
        slot.lastUsed = clock.unsafeCurrentTimeMillis()
      })

    // Servers take their leave side by side, so that the time to exit does not grow with their number.
    yield* Effect.addFinalizer(() => Effect.suspend(() => Fiber.interruptAll([...lives])))

    const workOn = <A>(slot: Slot, work: Work<A>): Effect.Effect<A, SessionError> =>
      Deferred.await(slot.started).pipe(
        Effect.tap((session) => session.catchUp),
        Effect.flatMap(work),
        // The work may wait for a fiber of the session, and that is interrupted when the server stops.
        Effect.catchAllCause((cause) =>
          slot.stopping && Cause.isInterruptedOnly(cause) ? new Retired() : Effect.failCause(cause),
        ),
        Effect.tapError(({ _tag }) =>
          Effect.sync(() => (_tag === "Retired" || _tag === "ServerFailed") && retire(slot)),
        ),
      )

    const useRunning: Pool["useRunning"] = (site, work) =>
      Effect.acquireUseRelease(
        Effect.suspend(() => {
          const slot = runs(site) ? slots.get(keyOfSite(site)) : undefined
          if (slot) slot.users++
          return Effect.fromNullable(slot)
        }),
        (slot) => workOn(slot, work),
        release,
      ).pipe(Effect.ignore)

    const use: Pool["use"] = (site, deadline, work) =>
      Effect.gen(function* () {
        const server = site.server.name
        let used: Slot | undefined
        let wasRunning = false
        const once = Effect.acquireUseRelease(
          claim(site),
          (slot) => {
            wasRunning = used?.session === undefined && slot.session !== undefined
            used = slot
            return workOn(slot, work)
          },
          release,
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

    return {
      use,
      useRunning,
      runs,
      size: () => slots.size,
      runningServers: () => [...new Map(runningSlots().map(({ server }) => [server.name, server])).values()],
      stop: (name) =>
        Effect.gen(function* () {
          const chosen = [...slots.values()].filter((slot) => (name ?? slot.server.name) === slot.server.name)
          const names = new Set(chosen.filter(({ stopping }) => !stopping).map((slot) => slot.server.name))
          chosen.forEach(retire)
          yield* Effect.forEach(chosen, ({ gone }) => Deferred.await(gone))
          return [...names].sort()
        }),
    }
  },
)
