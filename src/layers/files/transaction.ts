/** The data of one commit: the steps that it will take, and how to take back those that it has taken. */
import type { OpenEntry } from "./entry.ts"
import type { Io } from "./io.ts"
import type { Snapshot } from "./other-writers.ts"
import { TempFiles } from "./temp-files.ts"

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

/** How to take back one thing that a step did at `real`. */
export type Undo = {
  /** As results show it. */
  readonly path: string
  readonly real: string
  /** What the step left at `real`. If another writer has changed that since, its work stays and nothing is undone. */
  expected?: Snapshot
} & (
  | { readonly _tag: "RestoreBackup" | "MoveBack"; readonly from: string }
  | { readonly _tag: "RestoreContent"; readonly content: Buffer }
  | { readonly _tag: "RestoreMode" | "RestoreFolder"; readonly mode: number }
  | { readonly _tag: "RemoveNewFile" | "RemoveNewFolder" }
)

export class Transaction implements Io {
  readonly fs: Io["fs"]
  readonly disk: Io["disk"]
  /** With only one step, nothing can fail after it, so it needs no costly backup. */
  readonly hasOneStep: boolean
  readonly tempFiles: TempFiles = new TempFiles()
  /** Real paths that the steps staged so far leave taken (true) or free (false). */
  readonly taken: Map<string, boolean> = new Map()
  /** The folders that those steps remove with their content. */
  readonly removedFolders: Set<string> = new Set()
  /** Real paths, or for files with hard links their inodes, that those steps write. */
  readonly written: Set<string> = new Set()
  /** Where files that are set aside wait, by their real paths. */
  readonly aside: Map<string, string> = new Map()
  /** In the order in which the steps were applied. */
  readonly undos: Array<Undo> = []

  constructor({ fs, disk }: Io, stepCount: number) {
    this.fs = fs
    this.disk = disk
    this.hasOneStep = stepCount === 1
  }
}
