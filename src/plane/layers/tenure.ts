/** Ends an agent's calls when its token is revoked, by this process or another, or expires. */
import { watch, writeFileSync } from "node:fs"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { type Agent, stateOf, Tenure } from "../services/agents.ts"
import { CallFailed } from "../services/failure.ts"
import { PlaneSettings } from "../services/settings.ts"
import { findAgent, revocationSignal } from "./agents.ts"
import { PlaneStore } from "./store.ts"

/** Effect takes a longer sleep as endless. No call lasts so long. */
const LONGEST_SLEEP_MS = 2 ** 31 - 1

const ended = (started: boolean): CallFailed =>
  new CallFailed({
    code: "unauthorized",
    error: "this token is revoked or has expired. Ask the operator for a new one.",
    ...(started && { transient: true }),
  })

export const TenureLive: Layer.Layer<Tenure, never, PlaneStore | PlaneSettings> = Layer.scoped(
  Tenure,
  Effect.gen(function* () {
    const store = yield* PlaneStore
    const clock = yield* Effect.clock
    const signal = revocationSignal((yield* PlaneSettings).stateDir)
    const calls = new Map<Deferred.Deferred<void>, Agent>()

    const isActive = ({ id }: Agent): Effect.Effect<boolean, CallFailed> =>
      Effect.mapBoth(
        store.direct((sql) => findAgent(sql, "id", id)),
        {
          onSuccess: (agent) => agent !== undefined && stateOf(agent, clock.unsafeCurrentTimeMillis()) === "active",
          onFailure: () =>
            new CallFailed({ code: "storage_unavailable", error: "the token cannot be checked. Try again." }),
        },
      )

    const sweep = Effect.suspend(() =>
      Effect.forEach([...calls], ([stop, agent]) =>
        Effect.ignore(Effect.unlessEffect(Deferred.succeed(stop, undefined), isActive(agent))),
      ),
    )
    const fork = yield* FiberSet.makeRuntime()
    const warn = (cause: unknown): Effect.Effect<void> =>
      Effect.logWarning(`cannot watch ${signal}, so a revocation will not end calls in flight: ${cause}`)
    yield* Effect.acquireRelease(
      Effect.try(() => {
        writeFileSync(signal, "", { flag: "a" })
        return watch(signal, () => fork(sweep)).on("error", (cause) => fork(warn(cause)))
      }),
      (watcher) => Effect.sync(() => watcher.close()),
    ).pipe(Effect.catchAll(({ cause }) => warn(cause)))

    const end = ({ expiresAt }: Agent, stop: Deferred.Deferred<void>): Effect.Effect<never, CallFailed> => {
      const left = expiresAt ? Date.parse(expiresAt) - clock.unsafeCurrentTimeMillis() : Infinity
      const wait = left < LONGEST_SLEEP_MS ? Effect.timeoutOption(stop, Math.max(left, 0)) : stop
      return Effect.flatMap(Effect.asVoid(wait), () => ended(true))
    }

    return {
      // The token is checked again once the call is registered: its body may have arrived long after its headers.
      during: (agent, work) =>
        Effect.acquireUseRelease(
          Effect.tap(Deferred.make<void>(), (stop) => void calls.set(stop, agent)),
          (stop) =>
            Effect.flatMap(isActive(agent), (active) =>
              active ? Effect.raceFirst(work, end(agent, stop)) : ended(false),
            ),
          (stop) => Effect.sync(() => calls.delete(stop)),
        ),
    }
  }),
)
