/** The data of one commit: the steps that it will take, and how to take back those that it has taken. */
import * as Effect from "effect/Effect"
import type { Outcome } from "../../services/files.ts"
import type { OpenEntry } from "./entry.ts"
import type { Contents } from "./in-place.ts"
import type { DiskEffect, Io } from "./io.ts"
import type { ChangeRecord } from "./journal/record.ts"
import { removeTempFiles, TempFiles } from "./temp-files.ts"
import type { Noted, Undo } from "./undo.ts"

/** Bytes, or the path of a file that holds them. */
export type Content = Uint8Array | string

export interface Write {
  readonly entry: OpenEntry
  readonly content: Content
  readonly mode?: number | undefined
}

/** A change that is ready, and has changed nothing yet. It names every file that it will use. */
export type Step =
  | (Write & { readonly _tag: "Create"; readonly temporary: string })
  | (Write & { readonly _tag: "Replace"; readonly temporary: string; readonly backup: string })
  | (Write & { readonly _tag: "WriteInPlace" })
  | { readonly _tag: "Link"; readonly entry: OpenEntry; readonly target: string }
  | { readonly _tag: "MakeFolder"; readonly entry: OpenEntry; readonly mode?: number | undefined }
  | { readonly _tag: "Chmod"; readonly entry: OpenEntry; readonly mode: number }
  | { readonly _tag: "RemoveEmptyFolder"; readonly entry: OpenEntry }
  /** Cannot be undone, so it is only ever the one step of a commit. */
  | { readonly _tag: "RemoveForGood"; readonly entry: OpenEntry }
  /** Renames the entry to `backup`, which is removed when the commit ends. */
  | { readonly _tag: "Remove"; readonly entry: OpenEntry; readonly backup: string }
  /** Renames the entry to `backup`, from where a later step moves it. */
  | { readonly _tag: "SetAside"; readonly entry: OpenEntry; readonly backup: string }
  /** `from` is where the entry is by then. */
  | { readonly _tag: "Move"; readonly entry: OpenEntry; readonly from: string; readonly to: OpenEntry }

export type StepOf<Tag extends Step["_tag"]> = Extract<Step, { readonly _tag: Tag }>

export class Transaction implements Io {
  readonly fs: Io["fs"]
  readonly disk: Io["disk"]
  /** With only one step, nothing can fail after it, so it needs no costly backup. */
  readonly hasOneStep: boolean
  readonly record: ChangeRecord
  readonly tempFiles: TempFiles
  /** Real paths that the steps staged so far leave taken (true) or free (false). */
  readonly taken: Map<string, boolean> = new Map()
  /** The folders that those steps remove with their content. */
  readonly removedFolders: Set<string> = new Set()
  /** Real paths, or for files with hard links their inodes, that those steps write. */
  readonly written: Set<string> = new Set()
  /** Where files that are set aside wait, by their real paths. */
  readonly aside: Map<string, string> = new Map()
  /** In the order in which the steps were applied. */
  readonly undos: Array<Noted> = []
  #outcome: Outcome = "absent"

  constructor({ fs, disk }: Io, record: ChangeRecord, hasOneStep: boolean) {
    this.fs = fs
    this.disk = disk
    this.record = record
    this.hasOneStep = hasOneStep
    this.tempFiles = new TempFiles(record)
  }

  /** Records the undo of what is about to be done. */
  note(undo: Undo, contents?: Contents): DiskEffect<Noted> {
    return Effect.suspend(() => {
      this.record.add({ undo })
      return Effect.map(this.record.flush(), (position) => {
        const noted: Noted = { undo, position, contents, mark: "open" }
        this.undos.push(noted)
        return noted
      })
    })
  }

  /** For an undo whose action did not happen. */
  withdraw(noted: Noted): DiskEffect {
    return Effect.suspend(() => {
      noted.mark = "over"
      return this.record.mark(noted.position, "over")
    })
  }

  /** Records the undo, and then runs an action that does nothing if it fails or gives false. */
  attempt<A>(undo: Undo, action: DiskEffect<A>): DiskEffect<A> {
    return Effect.flatMap(this.note(undo), (noted) => {
      const withdraw = this.withdraw(noted)
      return Effect.tapBoth(action, {
        onFailure: () => withdraw,
        onSuccess: (result) => (result === false ? withdraw : Effect.void),
      })
    })
  }

  decide(outcome: Outcome): DiskEffect {
    return Effect.suspend(() => {
      this.#outcome = outcome
      return this.record.decide(outcome)
    })
  }

  close(): Effect.Effect<void> {
    return Effect.flatMap(removeTempFiles(this.fs, this.tempFiles.paths), (isCleanedUp) =>
      this.record.close(this.#outcome, isCleanedUp),
    )
  }
}
