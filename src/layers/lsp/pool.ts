/** The servers' lives: one process for each server and root, started on first use and stopped when idle, broken or told to. */
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import * as FiberSet from "effect/FiberSet"
import * as RcMap from "effect/RcMap"
import type * as Scope from "effect/Scope"
import { type ServerError, ServerFailed, ServerNotReady } from "../../services/lsp-pool.ts"
import { type LanguageServerConfig, Settings } from "../../services/settings.ts"
import { type Ending, Retired } from "./connection.ts"
import { isWithin } from "./disk.ts"
import { limits } from "./limits.ts"
import { type Session, type SessionError, startSession } from "./session.ts"
import { TreeWatcher } from "./watcher.ts"

export interface Site {
  readonly server: LanguageServerConfig
  readonly root: string
}

/** The time that one call has, by the Clock service. */
export interface Deadline {
  readonly at: number
  readonly seconds: number
}

export interface Pool {
  /** Does work on a server that has caught up with the disk. If the server is replaced meanwhile, the work starts again. */
  readonly use: <A>(
    site: Site,
    deadline: Deadline,
    work: (session: Session) => Effect.Effect<A, SessionError>,
  ) => Effect.Effect<A, ServerError>
  /** Gives the names of the servers that it stopped. */
  readonly stop: (name: string | undefined) => Effect.Effect<ReadonlyArray<string>>
}

interface Slot {
  readonly name: string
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

export const makePool: Effect.Effect<Pool, never, Scope.Scope | Settings | FileSystem> = Effect.gen(function* () {
  const { workdir } = yield* Settings
  const services = yield* Effect.context<Settings | FileSystem>()
  const clock = yield* Effect.clock
  const slots = new Map<string, Slot>()
  const watchers = yield* RcMap.make({
    lookup: (base: string) =>
      Effect.acquireRelease(
        Effect.sync(() => new TreeWatcher(base)),
        (watcher) => Effect.sync(() => watcher.close()),
      ),
  })
  const lives = yield* FiberSet.make()

  const retire = (slot: Slot): void => {
    slot.stopping = true
    Deferred.unsafeDone(slot.stop, Effect.void)
  }

  const idleness = (slot: Slot): Effect.Effect<void> =>
    Effect.suspend(() => {
      const left = slot.users > 0 ? limits.idleMs : slot.lastUsed + limits.idleMs - clock.unsafeCurrentTimeMillis()
      return left > 0 ? Effect.zipRight(clock.sleep(Duration.millis(left)), idleness(slot)) : Effect.void
    })

  const live = ({ server, root }: Site, key: string, slot: Slot, previous: Slot | undefined): Effect.Effect<void> =>
    Effect.gen(function* () {
      if (previous) yield* Deferred.await(previous.gone)
      // Roots in one workspace import from each other, so each hears of changes in all of it.
      const watcher = yield* RcMap.get(watchers, isWithin(workdir, root) ? workdir : root)
      slot.session = yield* startSession(server, root, watcher)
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
      const key = `${site.server.name}\0${site.root}`
      const previous = slots.get(key)
      if (previous && !previous.stopping) {
        previous.users++
        return Effect.succeed(previous)
      }
      const running = [...slots.values()].filter(({ stopping }) => !stopping)
      const unused = running.filter(({ users }) => users === 0).sort((a, b) => a.lastUsed - b.lastUsed)
      unused.slice(0, Math.max(0, running.length + 1 - limits.servers)).forEach(retire)
      const slot: Slot = {
        name: site.server.name,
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

  const use: Pool["use"] = (site, deadline, work) =>
    Effect.gen(function* () {
      const server = site.server.name
      let session: Session | undefined
      let wasRunning = false
      const once = Effect.acquireUseRelease(
        claim(site),
        (slot) =>
          Effect.gen(function* () {
            wasRunning = session === undefined && slot.session !== undefined
            session = yield* Deferred.await(slot.started)
            yield* session.catchUp
            return yield* work(session)
          }).pipe(
            Effect.tapError(({ _tag }) =>
              Effect.sync(() => (_tag === "Retired" || _tag === "ServerFailed") && retire(slot)),
            ),
          ),
        release,
      )
      const stderr = (): string => session?.connection.stderr() ?? ""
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
    stop: (name) =>
      Effect.gen(function* () {
        const chosen = [...slots.values()].filter((slot) => (name ?? slot.name) === slot.name)
        const names = new Set(chosen.filter(({ stopping }) => !stopping).map((slot) => slot.name))
        chosen.forEach(retire)
        yield* Effect.forEach(chosen, ({ gone }) => Deferred.await(gone))
        return [...names].sort()
      }),
  }
})
