/**
 * Keeps the record and the steps on disk, as two files of JSON lines. `record` has the state of every path at some
 * time. `log` has the steps, and the states that have changed since.
 */
import { basename, dirname, join } from "node:path"
import { chunksOf } from "effect/Iterable"
import type { Work } from "../../domain/text/work.ts"
import type { PathChange, State, Step } from "../../domain/undo/steps.ts"
import { appendLines, readLines, replaceLines } from "../../platform/long-json-lines.ts"
import { statOf } from "../../platform/stat.ts"
import type { WorkspaceRecord } from "./record.ts"

type PathState = readonly [path: string, state: State]

interface Line {
  readonly states?: ReadonlyArray<PathState>
  /** They belong to the next step, and count only once its line is there. */
  readonly changes?: ReadonlyArray<PathChange>
  readonly step?: Omit<Step, "changes">
  readonly nextStep?: number
  readonly borrowedFrom?: ReadonlyArray<string>
}

const PER_LINE = 500

export const logIn = (folder: string): string => join(folder, "log")

function* stateLines(states: Iterable<PathState>): Generator<Line> {
  for (const some of chunksOf(states, PER_LINE)) yield { states: some }
}

function* stepLines(steps: ReadonlyArray<Step>): Generator<Line> {
  for (const { changes, ...step } of steps) {
    for (const some of chunksOf(changes, PER_LINE)) yield { changes: some }
    yield { step }
  }
}

export class Log {
  /** Oldest first. */
  steps: Array<Step> = []
  nextStep: number
  /** The files lack something, or the log has a damaged end. Only `rewrite` mends that. */
  isBehind = false
  /** Characters appended since the last rewrite. */
  growth = 0
  private readonly record: WorkspaceRecord
  private readonly logFile: string
  private readonly recordFile: string
  private borrowedFrom: ReadonlyArray<string> = []

  constructor(folder: string, record: WorkspaceRecord, nextStep: number) {
    this.record = record
    this.nextStep = nextStep
    this.logFile = logIn(folder)
    this.recordFile = join(folder, "record")
  }

  /** `isWhole` is false if the record was never saved, so that it says nothing of the paths that it lacks. */
  *load(): Work<{ readonly isWhole: boolean; readonly borrowedFrom: ReadonlyArray<string> }> {
    const states = new Map<string, State>()
    let changes: Array<PathChange> = []
    const visit = (line: Line): void => {
      for (const [path, state] of line.states ?? []) states.set(path, state)
      changes.push(...(line.changes ?? []))
      if (line.step) this.steps.push({ ...line.step, changes })
      if (line.step) changes = []
      this.nextStep = Math.max(this.nextStep, line.nextStep ?? 0, (line.step?.number ?? 0) + 1)
      this.borrowedFrom = line.borrowedFrom ?? this.borrowedFrom
    }
    const isWhole = yield* readLines(this.recordFile, visit)
    const logIsWhole = yield* readLines(this.logFile, visit)
    this.growth = statOf(this.logFile)?.size ?? 0
    this.isBehind = this.growth > 0 && (!logIsWhole || changes.length > 0)

    for (const path of [...states.keys()].sort()) {
      const folder = this.record.folders.get(dirname(path))
      if (folder) this.record.set(folder, basename(path), states.get(path) as State, true)
      yield
    }
    return { isWhole, borrowedFrom: this.borrowedFrom }
  }

  /** The step is kept in memory even if it cannot be written. */
  *append(step: Step | undefined, borrowedFrom: ReadonlyArray<string>): Work<void> {
    const { record } = this
    if (step) this.steps.push(step)
    const states = Array.from(record.unsaved ?? [], (path): PathState => [path, record.stateOf(path)])
    record.unsaved?.clear()
    const loans = borrowedFrom === this.borrowedFrom ? [] : [{ borrowedFrom }]
    this.borrowedFrom = borrowedFrom
    const lines = [...loans, ...stepLines(step ? [step] : []), ...stateLines(states)]
    if (this.isBehind || lines.length === 0) return
    this.isBehind = true
    this.growth += yield* appendLines(this.logFile, lines)
    this.isBehind = false
  }

  /** The record may change meanwhile, since the log has those changes. */
  *saveRecord(): Work<void> {
    yield* replaceLines(this.recordFile, stateLines(this.record.states()))
  }

  *rewrite(): Work<void> {
    const { nextStep, borrowedFrom } = this
    this.isBehind = true
    yield* this.saveRecord()
    yield* replaceLines(this.logFile, [{ nextStep, borrowedFrom }, ...stepLines(this.steps)])
    this.growth = 0
    this.isBehind = false
  }
}
