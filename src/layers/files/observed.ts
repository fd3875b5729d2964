import * as Effect from "effect/Effect"
import { type Change, CommitObserver } from "../../services/files.ts"

/** Runs a commit under the eyes of the caller's observer, if there is one. */
export const observed = <E>(changes: ReadonlyArray<Change>, commit: Effect.Effect<void, E>): Effect.Effect<void, E> =>
  Effect.flatMap(Effect.serviceOption(CommitObserver), (observer) =>
    observer._tag === "Some" ? observer.value(changes, commit) : commit,
  )
