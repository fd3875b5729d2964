/** Turns calls into steps, and says whose step a change is. No call waits for another to end. */
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { FileTree } from "../../services/file-tree.ts"
import { CommitObserver } from "../../services/files.ts"
import { Settings } from "../../services/settings.ts"
import type { Caller, CannotRecord, Undo } from "../../services/undo.ts"
import { Claim } from "./claim.ts"
import { cannotRecord, type Keeper, makeKeeper } from "./keeper.ts"
import type { UndoLimits } from "./limits.ts"
import type { Recorded, Session, SessionNeeds } from "./session.ts"

export interface Outcome {
  step?: number | undefined
  problem?: string | undefined
}

export interface Recorder {
  readonly record: Undo["Type"]["record"]
  /** Makes a step of each change that Workspace commits, and notes the last one in `outcome`. */
  readonly observer: (label: string, outcome: Outcome) => CommitObserver["Type"]
  /** Brings the record up to date, and then runs the work. */
  readonly current: <A>(work: (session: Session, others: string) => Effect.Effect<A>) => Effect.Effect<A, CannotRecord>
}

const MOST_NAMED = 3

export const makeRecorder = Effect.fnUntraced(function* (
  limits: UndoLimits,
): Effect.fn.Return<Recorder, never, SessionNeeds | Scope.Scope> {
  const { workdir: root } = yield* Settings
  const { deliverEvents } = yield* FileTree
  const committing = new Set<Claim>()
  const commands = new Set<Caller>()
  const keeper: Keeper = yield* makeKeeper(limits, committing)

  /** The disk does not say which process wrote a file, so all the commands that were running are named. */
  const writers = (): string => {
    const labels = [...commands].map(({ label }) => label)
    if (labels.length <= 1) return labels[0] ?? "a job or an outside writer"
    const more = labels.length > MOST_NAMED ? " or another" : ""
    return `${labels.slice(0, MOST_NAMED).join(" or ")}${more}, which ran together`
  }

  const noting = (outcome: Outcome, work: (session: Session) => Effect.Effect<Recorded>): Effect.Effect<void> =>
    Effect.match(keeper.use(work), {
      onSuccess: ({ step, failure }) => {
        outcome.step = step?.number
        if (failure) outcome.problem = cannotRecord(failure).reason
      },
      onFailure: ({ reason }) => {
        outcome.problem = reason
      },
    })

  const update = (outcome: Outcome): Effect.Effect<void> =>
    Effect.flatMap(deliverEvents, () => {
      const by = writers()
      return keeper.isCurrent() ? Effect.void : noting(outcome, (session) => session.update(by))
    })

  const aroundCommand = <A, E, R>(caller: Caller, outcome: Outcome, call: Effect.Effect<A, E, R>) => {
    const run = Effect.acquireUseRelease(
      Effect.sync(() => commands.add(caller)),
      () => call,
      () =>
        Effect.ensuring(
          update(outcome),
          Effect.sync(() => commands.delete(caller)),
        ),
    )
    return Effect.zipRight(update(outcome), run)
  }

  const observer: Recorder["observer"] = (label, outcome) => (changes, commit) =>
    Effect.suspend(() => {
      const claim = Claim.of(root, changes)
      if (claim.paths.size === 0) return commit
      const before = Effect.flatMap(deliverEvents, () => {
        const by = writers()
        return noting(outcome, (session) => Effect.zipRight(session.update(by), session.cover(claim, by)))
      })
      const release = Effect.sync(() => committing.delete(claim))
      const after = noting(outcome, (session) => Effect.zipRight(release, session.cover(claim, label)))
      const run = Effect.acquireUseRelease(
        Effect.sync(() => committing.add(claim)),
        () => commit,
        () => Effect.ensuring(after, release),
      )
      return Effect.zipRight(before, run)
    })

  return {
    observer,
    record: (caller, call) =>
      Effect.suspend(() => {
        const outcome: Outcome = {}
        const recorded = caller.runsCommands
          ? aroundCommand(caller, outcome, call)
          : Effect.provideService(call, CommitObserver, observer(caller.label, outcome))
        return Effect.map(recorded, (result) => ({ result, problem: outcome.problem }))
      }),
    current: (work) =>
      Effect.flatMap(deliverEvents, () => {
        const by = writers()
        return keeper.use((session) => Effect.flatMap(session.update(by), () => work(session, by)))
      }),
  }
})
