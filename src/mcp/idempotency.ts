/** Runs a call with an idempotency key once. It outlives its connection, and a repeat joins it or gets its result. */
import { hash, randomUUID } from "node:crypto"
import type * as Clock from "effect/Clock"
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberId from "effect/FiberId"
import type * as Scope from "effect/Scope"
import { sortedJson } from "../domain/text/sorted-json.ts"
import type { Progress } from "../services/call.ts"
import { KEY_LIMITS, type KeyLimits } from "../services/keys.ts"
import type { CallRequest, CallResult } from "./tool.ts"

export const IDEMPOTENCY_META_KEY = "bezalel/idempotency-key"

const MAX_KEY_LENGTH = 512

export const KEY_REFUSALS = {
  malformed: `an idempotency key must be a string of 1 to ${MAX_KEY_LENGTH} characters. Nothing was run.`,
  reused:
    "this idempotency key was already used with other arguments or another tool. Nothing was run: use a new key for a new call.",
  resultDropped:
    "the call with this idempotency key has already run, but its result is no longer stored. It was not run again: check its effect, or use a new key.",
  runningElsewhere:
    "the call with this idempotency key is still running on another server. It was not run again: try again with the same key for its result.",
  tooManyRunning:
    "too many calls with idempotency keys are running. Nothing was run: try again shortly with the same key.",
}

export class KeyRefused extends Data.TaggedError("KeyRefused")<{ readonly reason: keyof typeof KEY_REFUSALS }> {
  override get message(): string {
    return KEY_REFUSALS[this.reason]
  }
}

export const hasKey = ({ idempotencyKey }: CallRequest): boolean =>
  idempotencyKey !== undefined && idempotencyKey !== null

export interface RunRequest extends CallRequest {
  /** See `Call.keyId`. */
  readonly keyId?: string
}

/**
 * Calls `run`, unless the request repeats a key. A failure of `run` is not stored, so its key is free again. Equal keys
 * in different namespaces have nothing in common.
 */
export type KeyStore<E> = (
  request: CallRequest,
  run: (request: RunRequest) => Effect.Effect<CallResult, E>,
  namespace?: string,
) => Effect.Effect<CallResult, E | KeyRefused>

export interface Outcome {
  readonly result: CallResult
  readonly keepInMemory: boolean
}

/** Deals with a key that this process has not in memory. */
export type RunOnce<E> = (
  call: { readonly key: string; readonly fingerprint: string; readonly name: string },
  run: (keyId: string) => Effect.Effect<CallResult, E>,
) => Effect.Effect<Outcome, E>

const inMemoryOnly = <E>(_: unknown, run: (keyId: string) => Effect.Effect<CallResult, E>): Effect.Effect<Outcome, E> =>
  Effect.map(run(randomUUID()), (result) => ({ result, keepInMemory: true }))

/** The keys and results of calls that have ended. Both maps are in order of age, the oldest first. */
class EndedCalls {
  readonly #keys = new Map<string, { readonly fingerprint: string; readonly expires: number }>()
  /** Bytes are kept off the heap, whose size slows every spawn. */
  readonly #results = new Map<string, Uint8Array>()
  #resultBytes = 0
  readonly #limits: KeyLimits
  readonly #clock: Clock.Clock

  constructor(limits: KeyLimits, clock: Clock.Clock) {
    this.#limits = limits
    this.#clock = clock
  }

  add(key: string, fingerprint: string, result: CallResult): void {
    // Not a Buffer: a small one is a slice of a shared 8 KiB block, and would keep all of it in memory.
    const bytes = new TextEncoder().encode(JSON.stringify(result))
    this.#keys.set(key, { fingerprint, expires: this.#clock.unsafeCurrentTimeMillis() + this.#limits.minutes * 60_000 })
    this.#results.set(key, bytes)
    this.#resultBytes += bytes.length
    this.#prune()
  }

  fingerprintOf(key: string): string | undefined {
    this.#prune()
    return this.#keys.get(key)?.fingerprint
  }

  resultOf(key: string): Effect.Effect<CallResult, KeyRefused> {
    const bytes = this.#results.get(key)
    if (!bytes) return new KeyRefused({ reason: "resultDropped" })
    return Effect.succeed(JSON.parse(new TextDecoder().decode(bytes)))
  }

  #prune(): void {
    const now = this.#clock.unsafeCurrentTimeMillis()
    for (const [key, { expires }] of this.#keys) {
      if (expires > now && this.#keys.size <= this.#limits.keys) break
      this.#keys.delete(key)
      this.#dropResult(key)
    }
    for (const key of this.#results.keys()) {
      if (this.#resultBytes <= this.#limits.resultBytes) break
      this.#dropResult(key)
    }
  }

  #dropResult(key: string): void {
    this.#resultBytes -= this.#results.get(key)?.length ?? 0
    this.#results.delete(key)
  }
}

interface RunningCall<E> {
  readonly fingerprint: string
  readonly result: Deferred.Deferred<CallResult, E>
  readonly listeners: Set<(progress: Progress) => void>
}

const digest = (text: string): string => hash("sha256", text, "base64")

/** Calls that are still running when the scope closes are interrupted. */
export const makeKeyStore = <E>(
  limits: KeyLimits = KEY_LIMITS,
  runOnce: RunOnce<E> = inMemoryOnly,
): Effect.Effect<KeyStore<E>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const scope = yield* Effect.scope
    const ended = new EndedCalls(limits, yield* Effect.clock)
    const running = new Map<string, RunningCall<E>>()

    const forkRun = (key: string, call: RunningCall<E>, run: Effect.Effect<Outcome, E>): Effect.Effect<unknown> =>
      Effect.exit(Effect.interruptible(run)).pipe(
        Effect.flatMap((exit) => {
          running.delete(key)
          if (Exit.isSuccess(exit) && exit.value.keepInMemory) ended.add(key, call.fingerprint, exit.value.result)
          return Deferred.done(
            call.result,
            Exit.map(exit, ({ result }) => result),
          )
        }),
        Effect.forkIn(scope),
      )

    return (request, run, namespace = "") => {
      if (!hasKey(request)) return run(request)
      const { name, args, idempotencyKey, onProgress: listener = () => {} } = request
      if (typeof idempotencyKey !== "string" || idempotencyKey === "" || idempotencyKey.length > MAX_KEY_LENGTH)
        return new KeyRefused({ reason: "malformed" })
      const key = digest(`${namespace}\n${idempotencyKey}`)
      // Another machine may write the same arguments in another order, or with null for those left out.
      const fingerprint = digest(sortedJson([name, args], "drop"))

      // A key is looked up and claimed in one synchronous step, so that no other fiber comes in between.
      return Effect.uninterruptibleMask((restore): Effect.Effect<CallResult, E | KeyRefused> => {
        const join = ({ result, listeners }: RunningCall<E>): Effect.Effect<CallResult, E> => {
          listeners.add(listener)
          const leave = Effect.sync(() => listeners.delete(listener))
          return Effect.ensuring(restore(Deferred.await(result)), leave)
        }
        const earlier = running.get(key)
        const known = earlier?.fingerprint ?? ended.fingerprintOf(key)
        if (known !== undefined && known !== fingerprint) return new KeyRefused({ reason: "reused" })
        if (known !== undefined) return earlier ? join(earlier) : ended.resultOf(key)
        if (running.size >= limits.running) return new KeyRefused({ reason: "tooManyRunning" })

        const call: RunningCall<E> = { fingerprint, result: Deferred.unsafeMake(FiberId.none), listeners: new Set() }
        running.set(key, call)
        const onProgress = (progress: Progress): void => {
          for (const each of call.listeners) each(progress)
        }
        const work = Effect.suspend(() =>
          runOnce({ key, fingerprint, name }, (keyId) => run({ ...request, keyId, onProgress })),
        )
        return Effect.zipRight(forkRun(key, call, work), join(call))
      })
    }
  })
