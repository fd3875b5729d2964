/** Locks on sets of paths. A path also covers everything under it. */
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import { ancestors } from "../../domain/path/ancestors.ts"

export type Access = "shared" | "exclusive"
export type Lock = <A, E, R>(
  keys: ReadonlyArray<string>,
  access: Access,
  work: Effect.Effect<A, E, R>,
) => Effect.Effect<A, E, R>

interface Claim {
  readonly keys: ReadonlyArray<string>
  readonly keysAndAncestors: ReadonlySet<string>
  readonly access: Access
  readonly released: Deferred.Deferred<void>
}

const covers = (a: Claim, b: Claim): boolean => a.keys.some((key) => b.keysAndAncestors.has(key))
const conflict = (a: Claim, b: Claim): boolean =>
  (a.access === "exclusive" || b.access === "exclusive") && (covers(a, b) || covers(b, a))

/** A claim takes all its keys at once and waits only for earlier claims, so none can deadlock or starve. */
export const makeLock = (): Lock => {
  const claims = new Set<Claim>()
  return (keys, access, work) =>
    Effect.acquireUseRelease(
      Effect.map(Deferred.make<void>(), (released) => {
        const claim = { keys, access, released, keysAndAncestors: new Set([...keys, ...keys.flatMap(ancestors)]) }
        const earlier = [...claims].filter((other) => conflict(claim, other))
        claims.add(claim)
        return { claim, earlier }
      }),
      ({ earlier }) =>
        Effect.zipRight(
          Effect.forEach(earlier, (other) => Deferred.await(other.released), { discard: true }),
          work,
        ),
      ({ claim }) => {
        claims.delete(claim)
        return Deferred.succeed(claim.released, undefined)
      },
    )
}
