/** Runs a keyed call once: it outlives its connection, and a repeat joins it or gets its stored result. */
import { hash } from "node:crypto"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { isRecord } from "../domain/schema/json.ts"
import type { Progress } from "../services/call.ts"
import type { CallRequest, CallResult } from "./tool.ts"

export const IDEMPOTENCY_META_KEY = "bezalel/idempotency-key"

export interface KeyLimits {
  /** How long a key is remembered after its call has ended. */
  readonly minutes: number
  readonly keys: number
  /** Past this the oldest results go, but their keys stay: a repeat is then refused, not run again. */
  readonly resultBytes: number
  readonly running: number
}

export const KEY_LIMITS: KeyLimits = { minutes: 60, keys: 50_000, resultBytes: 32 * 2 ** 20, running: 1000 }

const MAX_KEY_LENGTH = 512

export const KEY_REFUSALS = {
  malformed: `an idempotency key must be a string of 1 to ${MAX_KEY_LENGTH} characters. Nothing was run.`,
  reused:
    "this idempotency key was already used with other arguments or another tool. Nothing was run: use a new key for a new call.",
  forgotten:
    "the call with this idempotency key has already run, but its result is no longer stored. It was not run again: check its effect, or use a new key.",
  crowded: "too many calls with idempotency keys are running. Nothing was run: try again shortly with the same key.",
}

export class KeyRefused extends Data.TaggedError("KeyRefused")<{ readonly reason: keyof typeof KEY_REFUSALS }> {
  override get message(): string {
    return KEY_REFUSALS[this.reason]
  }
}

export interface KeyedRequest extends CallRequest {
  /** Equal keys in different spaces have nothing in common. */
  readonly keySpace?: string
}

interface Running<E> {
  readonly fingerprint: string
  readonly fiber: Fiber.Fiber<CallResult, E>
  readonly listeners: Set<(progress: Progress) => void>
}

const digest = (text: string): string => hash("sha256", text, "base64")

/** Another machine may write the same arguments in another order, or with null for those left out. */
const fingerprintOf = ({ name, args }: CallRequest): string =>
  digest(
    JSON.stringify([name, args], (_, value: unknown) =>
      isRecord(value)
        ? Object.fromEntries(
            Object.keys(value)
              .sort()
              .map((key) => [key, value[key] ?? undefined]),
          )
        : value,
    ),
  )

/** A failure of `run` is not stored: its key is free again. Calls still running when the scope closes are interrupted. */
export const idempotent = <Q extends KeyedRequest, E = never>(
  run: (request: Q) => Effect.Effect<CallResult, E>,
  limits: KeyLimits = KEY_LIMITS,
): Effect.Effect<(request: Q) => Effect.Effect<CallResult, E | KeyRefused>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const scope = yield* Effect.scope
    const clock = yield* Effect.clock
    const running = new Map<string, Running<E>>()
    // Both oldest first. Results are kept as bytes, off the heap, whose size slows every spawn.
    const ended = new Map<string, { readonly fingerprint: string; readonly expires: number }>()
    const results = new Map<string, Uint8Array>()
    let resultBytes = 0

    const dropResult = (key: string): void => {
      resultBytes -= results.get(key)?.length ?? 0
      results.delete(key)
    }

    const prune = (): void => {
      const now = clock.unsafeCurrentTimeMillis()
      for (const [key, { expires }] of ended) {
        if (expires > now && ended.size <= limits.keys) break
        ended.delete(key)
        dropResult(key)
      }
      for (const key of results.keys()) {
        if (resultBytes <= limits.resultBytes) break
        dropResult(key)
      }
    }

    const remember = (key: string, fingerprint: string, result: CallResult): void => {
      // A small Buffer would share a slab of 8 KiB with passing ones, and keep all of it.
      const bytes = new TextEncoder().encode(JSON.stringify(result))
      ended.set(key, { fingerprint, expires: clock.unsafeCurrentTimeMillis() + limits.minutes * 60_000 })
      results.set(key, bytes)
      resultBytes += bytes.length
      prune()
    }

    const follow = ({ fiber, listeners }: Running<E>, { onProgress }: Q): Effect.Effect<CallResult, E> => {
      if (onProgress) listeners.add(onProgress)
      return Effect.ensuring(
        Fiber.join(fiber),
        Effect.sync(() => onProgress && listeners.delete(onProgress)),
      )
    }

    const start = (key: string, fingerprint: string, request: Q): Effect.Effect<Running<E>> => {
      const listeners: Running<E>["listeners"] = new Set()
      let over = false
      const onProgress = (progress: Progress): void => {
        for (const listener of listeners) listener(progress)
      }
      return run({ ...request, onProgress }).pipe(
        Effect.interruptible,
        Effect.onExit((exit) =>
          Effect.sync(() => {
            over = true
            running.delete(key)
            if (exit._tag === "Success") remember(key, fingerprint, exit.value)
          }),
        ),
        Effect.forkIn(scope),
        Effect.map((fiber) => {
          const entry = { fingerprint, fiber, listeners }
          if (!over) running.set(key, entry)
          return entry
        }),
      )
    }

    /** Gives the effect that waits for the result. Fibers take turns, so looking and starting must not be parted. */
    const admit = (key: string, request: Q): Effect.Effect<Effect.Effect<CallResult, E>, KeyRefused> =>
      Effect.suspend((): Effect.Effect<Effect.Effect<CallResult, E>, KeyRefused> => {
        prune()
        const fingerprint = fingerprintOf(request)
        const known = running.get(key) ?? ended.get(key)
        if (!known) {
          if (running.size >= limits.running) return new KeyRefused({ reason: "crowded" })
          return Effect.map(start(key, fingerprint, request), (entry) => follow(entry, request))
        }
        if (known.fingerprint !== fingerprint) return new KeyRefused({ reason: "reused" })
        if ("fiber" in known) return Effect.succeed(follow(known, request))
        const stored = results.get(key)
        return stored
          ? Effect.succeed(Effect.succeed(JSON.parse(new TextDecoder().decode(stored))))
          : new KeyRefused({ reason: "forgotten" })
      })
    const alone = (yield* Effect.makeSemaphore(1)).withPermits(1)

    return (request) => {
      const key = request.idempotencyKey
      if (key === undefined || key === null) return run(request)
      if (typeof key !== "string" || key === "" || key.length > MAX_KEY_LENGTH)
        return new KeyRefused({ reason: "malformed" })
      return Effect.flatten(alone(Effect.uninterruptible(admit(digest(`${request.keySpace ?? ""}\n${key}`), request))))
    }
  })
