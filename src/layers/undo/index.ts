/** The Undo service. It does nothing until the first call that can change something. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { combine, withWarnings } from "../../domain/coverage/coverage.ts"
import { isWithin } from "../../domain/path/within.ts"
import { planRestore } from "../../domain/undo/restore-plan.ts"
import {
  isSameState,
  keepingMovedIn,
  notCovered,
  type State,
  type Step,
  statesBefore,
  type WhyLeft,
} from "../../domain/undo/steps.ts"
import { CommitObserver, Workspace } from "../../services/files.ts"
import { runWork } from "../../services/run-work.ts"
import { type History, NoSuchStep, OutsideWorkspace, type Selection, Undo } from "../../services/undo.ts"
import { Claim } from "./claim.ts"
import { UNDO_LIMITS, type UndoLimits } from "./limits.ts"
import { makeRecorder, type Outcome } from "./recorder.ts"
import { applyRestore } from "./restore.ts"
import type { Session, SessionNeeds } from "./session.ts"

/** A selection with its path as given, and as it is with links followed. */
interface Resolved extends Pick<Selection, "since"> {
  readonly paths: ReadonlyArray<string>
}

const selects = ({ paths }: Resolved, one: string, withParents = false): boolean =>
  paths.some((path) => isWithin(path, one) || (withParents && isWithin(one, path)))

/** The steps from `since` on, with the changes within `paths`, and with `withParents` those to the folders above. */
const select = (
  kept: ReadonlyArray<Step>,
  selection: Resolved,
  withParents = false,
): Effect.Effect<ReadonlyArray<Step>, NoSuchStep> => {
  const { since } = selection
  const first = since === undefined ? 0 : kept.findIndex(({ number }) => number === since)
  if (since !== undefined && first < 0) return new NoSuchStep({ step: since, kept })
  const steps = kept
    .slice(first)
    .map((step) => ({ ...step, changes: step.changes.filter((one) => selects(selection, one.path, withParents)) }))
  return Effect.succeed(steps.filter(({ changes }) => changes.length > 0))
}

const readHistory = Effect.fnUntraced(function* (
  { log, record, store }: Session,
  selection: Resolved,
): Effect.fn.Return<History, NoSuchStep> {
  const steps = yield* select(log.steps, selection)
  const { states, uncovered } = statesBefore(steps)
  const net = [...states.keys()]
    .sort()
    .map((path) => ({ path, before: states.get(path) as State, after: record.stateOf(path) }))
    .filter(({ before, after }) => !isSameState(before, after))
  const uncoveredNow = [...record.uncovered].filter(([path]) => selects(selection, path, true))
  return {
    steps,
    net,
    coverage: notCovered(new Map([...uncovered, ...uncoveredNow])),
    read: (file) => Effect.sync(() => (store.has(file) ? store.read(file) : undefined)),
  }
})

const plan = Effect.fnUntraced(function* (session: Session, selection: Resolved, others: string) {
  const { log, record, store, loans } = session
  const steps = yield* select(log.steps, selection, true)
  const { states, uncovered } = statesBefore(steps.map((step) => keepingMovedIn(step, selection.paths)))
  // An ignored file may have come back unseen, and some writes give no event. What undo replaces must be recorded.
  yield* session.cover(new Claim(record.root, states.keys()), others)

  const wanted = new Map([...states].filter(([path]) => selects(selection, path)))
  const isBroughtBack = [...wanted.values()].some(({ kind }) => kind !== "absent")
  for (const [path, state] of states) {
    if (isBroughtBack && state.kind === "folder" && record.stateOf(path).kind === "absent") wanted.set(path, state)
  }
  const left = new Map<string, WhyLeft>([...uncovered].filter(([path]) => selects(selection, path)))
  yield* loans.fetch([...wanted.values()].filter((state) => state.kind === "file"))
  for (const [path, state] of wanted) {
    if (state.kind !== "file" || isSameState(state, record.stateOf(path))) continue
    if (yield* runWork(store.isIntact(state))) continue
    wanted.delete(path)
    left.set(path, "lost")
  }
  const planned = yield* runWork(planRestore(wanted, record))
  return { changes: planned.changes, coverage: notCovered(new Map([...left, ...planned.left])), store }
})

export const makeUndoLayer = (limits: UndoLimits): Layer.Layer<Undo, never, SessionNeeds | Workspace> =>
  Layer.scoped(
    Undo,
    Effect.gen(function* () {
      const workspace = yield* Workspace
      const { record, observer, current } = yield* makeRecorder(limits)
      const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

      const withSession = <A>(
        { since, path }: Selection,
        work: (session: Session, selection: Resolved, others: string) => Effect.Effect<A, NoSuchStep>,
      ) =>
        Effect.gen(function* () {
          const isInside = (one: string): boolean => isWithin(workspace.root, one)
          const forms = [path, ...(yield* workspace.follow(path))]
          const selection = { since, paths: forms.filter(isInside) }
          if (selection.paths.length === 0) return yield* new OutsideWorkspace({ path })
          const target = forms.at(-1) as string
          const checked = (session: Session, others: string): Effect.Effect<A, NoSuchStep | OutsideWorkspace> =>
            // Of a link that leads outside, only the link's own changes are known. "No changes" could be false.
            isInside(target) ||
            session.log.steps.some(({ changes }) => changes.some((one) => selects(selection, one.path)))
              ? work(session, selection, others)
              : new OutsideWorkspace({ path: target })
          return yield* Effect.flatten(current((session, others) => Effect.either(checked(session, others))))
        })

      const restore = Effect.fn("Undo.restore")(function* (label: string, selection: Selection) {
        const { changes, coverage, store } = yield* withSession(selection, plan)
        const outcome: Outcome = {}
        if (changes.length > 0) {
          const apply = applyRestore(workspace, changes, (hash) => store.pathOf(hash))
          yield* Effect.provideService(apply, CommitObserver, observer(label, outcome))
        }
        const warnings = outcome.problem ? [`this undo may not be recorded: ${outcome.problem}`] : []
        return { changes, step: outcome.step, coverage: combine([coverage, withWarnings(warnings)]) }
      })

      return Undo.of({
        record,
        nextStep: current(({ log }) => Effect.succeed(log.nextStep)),
        history: (selection) => withSession(selection, readHistory),
        restore: (label, selection) => oneAtATime(restore(label, selection)),
      })
    }),
  )

export const UndoLive: Layer.Layer<Undo, never, SessionNeeds | Workspace> = makeUndoLayer(UNDO_LIMITS)
