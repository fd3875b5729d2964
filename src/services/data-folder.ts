/** The contract for the data that outlasts the server: keys, the journal, jobs and undo. */
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

export type Part = "keys" | "journal" | "jobs" | "undo"

export class DataFolderFailed extends Data.TaggedError("DataFolderFailed")<{
  readonly path: string
  readonly cause: unknown
}> {
  override get message(): string {
    return `cannot use the data folder ${this.path}: ${(this.cause as Error).message}`
  }
}

/**
 * Several servers may share a workspace, so each keeps its data in folders of its own, and holds a lock on them. The
 * system frees the locks of a server that dies, and the next one takes its folders over.
 */
export class DataFolder extends Context.Tag("bezalel/DataFolder")<
  DataFolder,
  {
    /** The folder for this workspace, with links resolved. It may lie inside the workspace. */
    readonly root: string
    /** Makes a new folder for the part, and holds it until the scope closes. */
    readonly create: (part: Part) => Effect.Effect<string, DataFolderFailed, Scope.Scope>
    /** Takes over the part's folders that no running server holds, oldest first, until the scope closes. */
    readonly adopt: (part: Part, most?: number) => Effect.Effect<ReadonlyArray<string>, DataFolderFailed, Scope.Scope>
    /** All the part's folders, whoever holds them, oldest first. */
    readonly list: (part: Part) => Effect.Effect<ReadonlyArray<string>>
    /** Offers data that may go when the disk is full. Each run of `drop` frees some, and is false if nothing is left. */
    readonly offerToDrop: (part: Part, drop: Effect.Effect<boolean>) => Effect.Effect<void, never, Scope.Scope>
    /** Frees some space, from undo first. False if nothing more can go. */
    readonly makeRoom: Effect.Effect<boolean>
  }
>() {}
