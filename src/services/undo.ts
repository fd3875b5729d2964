/** The contract for the history of the workspace: recording steps, reading them and taking them back. */
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Coverage } from "../domain/coverage/coverage.ts"
import type { FileState, PathChange, Step } from "../domain/undo/steps.ts"
import type { FileError } from "./files.ts"

export class CannotRecord extends Data.TaggedError("CannotRecord")<{
  readonly reason: string
  readonly cause?: unknown
}> {
  override get message(): string {
    return `undo cannot record the workspace now: ${this.reason}`
  }
}

export class NoSuchStep extends Data.TaggedError("NoSuchStep")<{
  readonly step: number
  readonly kept: ReadonlyArray<Step>
}> {
  override get message(): string {
    const [oldest, newest] = [this.kept[0]?.number, this.kept.at(-1)?.number]
    const known = oldest === undefined ? "None is recorded." : `Steps ${oldest} to ${newest} are kept: see changes.`
    return `there is no step ${this.step}. ${known}`
  }
}

export class OutsideWorkspace extends Data.TaggedError("OutsideWorkspace")<{ readonly path: string }> {
  override get message(): string {
    return `${this.path} is outside the workspace, and undo covers only the workspace.`
  }
}

export interface Caller {
  /** How a step names the call. */
  readonly label: string
  /** It changes files through other processes, and not through Workspace. */
  readonly runsCommands: boolean
}

export interface Selection {
  /** The first step. Absent: the oldest that is kept. */
  readonly since?: number | undefined
  /** An absolute path: a file, or a folder with all that it holds. */
  readonly path: string
}

export interface History {
  /** Oldest first, with only the selected changes. */
  readonly steps: ReadonlyArray<Step>
  /** From before the first step to now, in order of path. */
  readonly net: ReadonlyArray<PathChange>
  readonly coverage: Coverage
  /** Undefined if the copy is missing or damaged. */
  readonly read: (file: FileState) => Effect.Effect<Buffer | undefined>
}

export interface Restored {
  readonly changes: ReadonlyArray<PathChange>
  /** The undo's own step, if it changed anything. */
  readonly step: number | undefined
  readonly coverage: Coverage
}

export type SelectionError = CannotRecord | NoSuchStep | OutsideWorkspace

export class Undo extends Context.Tag("bezalel/Undo")<
  Undo,
  {
    /** Runs a call and records what it changes. The call runs even if that fails, and `problem` then says why. */
    readonly record: <A, E, R>(
      caller: Caller,
      call: Effect.Effect<A, E, R>,
    ) => Effect.Effect<{ readonly result: A; readonly problem: string | undefined }, E, R>
    /** The number that the next step will get. It changes with the workspace. */
    readonly nextStep: Effect.Effect<number, CannotRecord>
    readonly history: (selection: Selection) => Effect.Effect<History, SelectionError>
    /** Takes back the selected changes, all or none. That is a step too. */
    readonly restore: (label: string, selection: Selection) => Effect.Effect<Restored, SelectionError | FileError>
  }
>() {}
