/**
 * The servers' processes: one for each root, started on first use, and stopped when idle, broken or in the way of another.
 * Effect's RcMap and KeyedPool cannot do this. At its capacity RcMap fails, KeyedPool has a limit only for each key, and
 * neither evicts the entry unused for longest or stops one that is in use.
 */
import type * as Clock from "effect/Clock"
import * as Deferred from "effect/Deferred"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
import type { ServerRoot } from "../../services/lsp.ts"
import { type ConnectionClosed, RestartNeeded } from "../../services/lsp-errors.ts"
import { limits } from "./limits.ts"
import { type LiveSession, type SessionServices, startSession } from "./session.ts"

/** One process, from the first call that needs it until it has exited. */
export interface ServerProcess {
  readonly root: ServerRoot
  readonly started: Deferred.Deferred<LiveSession, ConnectionClosed>
  /** Lasts as long as the process. To interrupt it stops the process. */
  fiber?: Fiber.RuntimeFiber<void>
  session?: LiveSession
  isStopping: boolean
  users: number
  lastUsed: number
}

type Fork = (work: Effect.Effect<void, never, SessionServices>) => Fiber.RuntimeFiber<void>

export const stopProcess = (entry: ServerProcess): void => {
  entry.isStopping = true
  entry.fiber?.unsafeInterruptAsFork(FiberId.none)
}

const awaitExit = (entry: ServerProcess | undefined): Effect.Effect<unknown> =>
  entry?.fiber ? Fiber.await(entry.fiber) : Effect.void

/** One that has not started yet goes first, then the one unused for longest. */
const byEvictionOrder = (a: ServerProcess, b: ServerProcess): number =>
  Number(a.session !== undefined) - Number(b.session !== undefined) || a.lastUsed - b.lastUsed

/**
 * A process holds a permit from before its start until after its exit, so there are never more than the limit. It waits
 * for a permit only while all others are in use or stopping, and no user of one process waits for another.
 */
export class Processes {
  /** How many hold a permit. */
  count = 0
  private readonly byRoot = new Map<string, ServerProcess>()
  private readonly permits = Effect.unsafeMakeSemaphore(limits.servers)
  private readonly fork: Fork
  private readonly clock: Clock.Clock

  constructor(fork: Fork, clock: Clock.Clock) {
    this.fork = fork
    this.clock = clock
  }

  active(): ReadonlyArray<ServerProcess> {
    return [...this.byRoot.values()].filter(({ isStopping }) => !isStopping)
  }

  activeAt(root: ServerRoot): ServerProcess | undefined {
    const entry = this.byRoot.get(root.key)
    return entry?.isStopping ? undefined : entry
  }

  /** Finds or starts the root's process in one synchronous step, so that parallel first calls share it. */
  acquire(root: ServerRoot): ServerProcess {
    const entry = this.activeAt(root) ?? this.start(root)
    entry.users++
    this.evictUnused()
    return entry
  }

  release(entry: ServerProcess): void {
    entry.users--
    entry.lastUsed = this.clock.unsafeCurrentTimeMillis()
    this.evictUnused()
  }

  /** Stops the named server, or all, and gives the names of those that were running. */
  stop(name: string | undefined): Effect.Effect<ReadonlyArray<string>> {
    return Effect.suspend(() => {
      const chosen = [...this.byRoot.values()].filter(({ root }) => name === undefined || name === root.server.name)
      const names = new Set(chosen.filter(({ isStopping }) => !isStopping).map(({ root }) => root.server.name))
      chosen.forEach(stopProcess)
      return Effect.as(Effect.forEach(chosen, awaitExit), [...names].sort())
    })
  }

  private start(root: ServerRoot): ServerProcess {
    const entry: ServerProcess = {
      root,
      started: Deferred.unsafeMake(FiberId.none),
      isStopping: false,
      users: 0,
      lastUsed: this.clock.unsafeCurrentTimeMillis(),
    }
    // Two processes of one root never run together.
    const previousExit = Effect.uninterruptible(awaitExit(this.byRoot.get(root.key)))
    const run = this.permits.withPermits(1)(this.run(entry))
    this.byRoot.set(root.key, entry)
    entry.fiber = this.fork(Effect.interruptible(Effect.zipRight(previousExit, run)))
    entry.fiber.addObserver(() => this.remove(entry))
    return entry
  }

  private run(entry: ServerProcess): Effect.Effect<void, never, SessionServices> {
    const serve = Effect.gen(this, function* () {
      yield* Effect.acquireRelease(
        Effect.sync(() => this.count++),
        () => Effect.sync(() => this.count--),
      )
      entry.session = yield* startSession(entry.root)
      yield* Deferred.succeed(entry.started, entry.session)
      const closed = entry.session.running.connection.until(() => false)
      yield* Effect.raceFirst(closed, this.untilIdle(entry))
    })
    return serve.pipe(
      Effect.catchAllCause((cause) => Deferred.failCause(entry.started, cause)),
      Effect.ensuring(
        Effect.sync(() => {
          entry.isStopping = true
        }),
      ),
      Effect.scoped,
    )
  }

  private untilIdle(entry: ServerProcess): Effect.Effect<void> {
    return Effect.suspend(() => {
      const idleFor = entry.users > 0 ? 0 : this.clock.unsafeCurrentTimeMillis() - entry.lastUsed
      if (idleFor >= limits.idleMs) return Effect.void
      return Effect.zipRight(this.clock.sleep(Duration.millis(limits.idleMs - idleFor)), this.untilIdle(entry))
    })
  }

  /** Stops an unused server for each one that is over the limit. */
  private evictUnused(): void {
    const active = this.active()
    const excess = active.length - limits.servers
    if (excess <= 0) return
    const unused = active.filter(({ users }) => users === 0)
    unused.sort(byEvictionOrder).slice(0, excess).forEach(stopProcess)
  }

  private remove(entry: ServerProcess): void {
    if (this.byRoot.get(entry.root.key) === entry) this.byRoot.delete(entry.root.key)
    Deferred.unsafeDone(entry.started, Effect.fail(new RestartNeeded()))
  }
}
