/** The servers' processes: one for each site, started on first use and stopped when idle, broken, crowded out or told to. */
import type { FileSystem } from "@effect/platform/FileSystem"
import type * as Clock from "effect/Clock"
import type * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as FiberId from "effect/FiberId"
import * as FiberSet from "effect/FiberSet"
import type { FileTree } from "../../services/file-tree.ts"
import type { Settings } from "../../services/settings.ts"
import { type Ending, Retired } from "./connection.ts"
import { limits } from "./limits.ts"
import { type Session, startSession } from "./session.ts"
import { keyOfSite, type Site } from "./sites.ts"

export type SessionServices = Settings | FileSystem | FileTree

/** The place of one process, from the first call that needs it until it has gone. */
export interface Slot {
  readonly site: Site
  readonly started: Deferred.Deferred<Session, Ending>
  readonly stop: Deferred.Deferred<void>
  /** Done once the process has gone. */
  readonly gone: Deferred.Deferred<void>
  session?: Session
  stopping: boolean
  users: number
  lastUsed: number
}

export const retire = (slot: Slot): void => {
  slot.stopping = true
  Deferred.unsafeDone(slot.stop, Effect.void)
}

/** One that has no process yet goes first, then the one unused for longest. */
const byEvictionOrder = (a: Slot, b: Slot): number =>
  Number(a.session !== undefined) - Number(b.session !== undefined) || a.lastUsed - b.lastUsed

/**
 * A process holds a permit from before its start until after its exit, so there are never more than the limit. A slot
 * waits for a permit only while all are in use or on their way out, and no user of one slot waits for another.
 */
export class Slots {
  /** How many slots hold a permit. */
  processes = 0
  private readonly slots = new Map<string, Slot>()
  private readonly permits = Effect.unsafeMakeSemaphore(limits.servers)
  private readonly services: Context.Context<SessionServices>
  private readonly clock: Clock.Clock
  private readonly lives: FiberSet.FiberSet

  constructor(services: Context.Context<SessionServices>, clock: Clock.Clock, lives: FiberSet.FiberSet) {
    this.services = services
    this.clock = clock
    this.lives = lives
  }

  all(): ReadonlyArray<Slot> {
    return [...this.slots.values()]
  }

  active(): ReadonlyArray<Slot> {
    return this.all().filter(({ stopping }) => !stopping)
  }

  activeAt(site: Site): Slot | undefined {
    const slot = this.slots.get(keyOfSite(site))
    return slot?.stopping ? undefined : slot
  }

  /** Finding and filling a slot is one synchronous step, so parallel first calls share it. */
  claim(site: Site): Effect.Effect<Slot> {
    return Effect.suspend(() => {
      const active = this.activeAt(site)
      if (active) {
        active.users++
        return Effect.succeed(active)
      }
      const slot: Slot = {
        site,
        started: Deferred.unsafeMake(FiberId.none),
        stop: Deferred.unsafeMake(FiberId.none),
        gone: Deferred.unsafeMake(FiberId.none),
        stopping: false,
        users: 1,
        lastUsed: this.clock.unsafeCurrentTimeMillis(),
      }
      const previous = this.slots.get(keyOfSite(site))
      this.slots.set(keyOfSite(site), slot)
      this.makeRoom()
      return Effect.as(FiberSet.run(this.lives, Effect.interruptible(this.live(slot, previous))), slot)
    })
  }

  release(slot: Slot): Effect.Effect<void> {
    return Effect.sync(() => {
      slot.users--
      slot.lastUsed = this.clock.unsafeCurrentTimeMillis()
      this.makeRoom()
    })
  }

  /** Stops an unused server for each slot that is over the limit. */
  private makeRoom(): void {
    const active = this.active()
    const excess = active.length - limits.servers
    if (excess <= 0) return
    const unused = active.filter(({ users }) => users === 0)
    unused.sort(byEvictionOrder).slice(0, excess).forEach(retire)
  }

  private untilIdle(slot: Slot): Effect.Effect<void> {
    return Effect.suspend(() => {
      const idleFor = slot.users > 0 ? 0 : this.clock.unsafeCurrentTimeMillis() - slot.lastUsed
      if (idleFor >= limits.idleMs) return Effect.void
      return Effect.zipRight(this.clock.sleep(Duration.millis(limits.idleMs - idleFor)), this.untilIdle(slot))
    })
  }

  /** Runs the server until it ends or must end. */
  private run(slot: Slot): Effect.Effect<void, never, SessionServices> {
    const serve = Effect.gen(this, function* () {
      this.processes++
      yield* Effect.addFinalizer(() => Effect.sync(() => this.processes--))
      if (slot.stopping) return
      slot.session = yield* startSession(slot.site)
      yield* Deferred.succeed(slot.started, slot.session)
      yield* Deferred.await(slot.session.connection.ended).pipe(
        Effect.raceFirst(Deferred.await(slot.stop)),
        Effect.raceFirst(this.untilIdle(slot)),
      )
    })
    return serve.pipe(
      Effect.catchAllCause((cause) => Deferred.failCause(slot.started, cause)),
      Effect.ensuring(Effect.sync(() => retire(slot))),
      Effect.scoped,
    )
  }

  private live(slot: Slot, previous: Slot | undefined): Effect.Effect<void> {
    const previousGone = previous ? Deferred.await(previous.gone) : Effect.void
    const life = this.permits.withPermits(1)(this.run(slot))
    // A slot that is stopped while it waits for a permit need not wait on.
    const stoppedEarly = Effect.flatMap(Deferred.await(slot.stop), () => (slot.session ? Effect.never : Effect.void))
    return previousGone.pipe(
      Effect.zipRight(Effect.raceFirst(life, stoppedEarly)),
      Effect.ensuring(Effect.suspend(() => this.remove(slot))),
      Effect.mapInputContext((_: Context.Context<never>) => this.services),
    )
  }

  private remove(slot: Slot): Effect.Effect<void> {
    const key = keyOfSite(slot.site)
    if (this.slots.get(key) === slot) this.slots.delete(key)
    return Effect.zipRight(Deferred.fail(slot.started, new Retired()), Deferred.succeed(slot.gone, undefined))
  }
}
