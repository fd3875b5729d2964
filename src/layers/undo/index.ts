/** The Undo service. It does nothing until the first call that can change something. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { combine, withWarnings } from "../../domain/coverage/coverage.ts"
import { isWithin } from "../../domain/path/within.ts"
import { planRestore } from "../../domain/undo/restore-plan.ts"
import { isSameState, notCovered, type State, type Step, statesBefore, type WhyLeft } from "../../domain/undo/steps.ts"
import { CommitObserver, Workspace } from "../../services/files.ts"
import { runWork } from "../../services/run-work.ts"
import { type History, NoSuchStep, OutsideWorkspace, type Selection, Undo } from "../../services/undo.ts"
import { Claim } from "./claim.ts"
import { UNDO_LIMITS, type UndoLimits } from "./limits.ts"
import { makeRecorder, type Outcome } from "./recorder.ts"
import { applyRestore } from "./restore.ts"
import type { Session, SessionNeeds } from "./session.ts"

/** The steps from `since` on, with the changes within `path`, and with `withParents` those to the folders above it. */
const select = (
  kept: ReadonlyArray<Step>,
  { since, path }: Selection,
  withParents = false,
): Effect.Effect<ReadonlyArray<Step>, NoSuchStep> => {
  const first = since === undefined ? 0 : kept.findIndex(({ number }) => number === since)
  if (since !== undefined && first < 0) return new NoSuchStep({ step: since, kept })
  const isSelected = (one: string): boolean => isWithin(path, one) || (withParents && isWithin(one, path))
  const steps = kept
    .slice(first)
    .map((step) => ({ ...step, changes: step.changes.filter((one) => isSelected(one.path)) }))
  return Effect.succeed(steps.filter(({ changes }) => changes.length > 0))
}

const readHistory = Effect.fnUntraced(function* (
  { log, record, store }: Session,
  selection: Selection,
): Effect.fn.Return<History, NoSuchStep> {
  const steps = yield* select(log.steps, selection)
  const { states, uncovered } = statesBefore(steps)
  const net = [...states.keys()]
    .sort()
    .map((path) => ({ path, before: states.get(path) as State, after: record.stateOf(path) }))
    .filter(({ before, after }) => !isSameState(before, after))
  const uncoveredNow = [...record.uncovered].filter(
    ([path]) => isWithin(selection.path, path) || isWithin(path, selection.path),
  )
  return {
    steps,
    net,
    coverage: notCovered(new Map([...uncovered, ...uncoveredNow])),
    read: (file) => Effect.sync(() => (store.has(file) ? store.read(file) : undefined)),
  }
})

const plan = Effect.fnUntraced(function* (session: Session, selection: Selection, others: string) {
  const { log, record, store, loans } = session
  const { states, uncovered } = statesBefore(yield* select(log.steps, selection, true))
  // An ignored file may have come back unseen, and some writes give no event. What undo replaces must be recorded.
  yield* session.cover(new Claim(record.root, states.keys()), others)

  const wanted = new Map([...states].filter(([path]) => isWithin(selection.path, path)))
  const isBroughtBack = [...wanted.values()].some(({ kind }) => kind !== "absent")
  for (const [path, state] of states) {
    if (isBroughtBack && state.kind === "folder" && record.stateOf(path).kind === "absent") wanted.set(path, state)
  }
  const left = new Map<string, WhyLeft>([...uncovered].filter(([path]) => isWithin(selection.path, path)))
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
        { path }: Selection,
        work: (session: Session, others: string) => Effect.Effect<A, NoSuchStep>,
      ) =>
        isWithin(workspace.root, path)
          ? Effect.flatten(current((session, others) => Effect.either(work(session, others))))
          : Effect.fail(new OutsideWorkspace({ path }))

      const restore = Effect.fn("Undo.restore")(function* (label: string, selection: Selection) {
        const { changes, coverage, store } = yield* withSession(selection, (session, others) =>
          plan(session, selection, others),
        )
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
        history: (selection) => withSession(selection, (session) => readHistory(session, selection)),
        restore: (label, selection) => oneAtATime(restore(label, selection)),
      })
    }),
  )

export const UndoLive: Layer.Layer<Undo, never, SessionNeeds | Workspace> = makeUndoLayer(UNDO_LIMITS)
