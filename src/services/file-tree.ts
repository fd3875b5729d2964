/** The FileTree service: what has changed on disk. */
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"

export interface FileChange {
  /** Absolute. It names a file or a folder. */
  readonly path: string
  readonly kind: "created" | "changed" | "deleted"
  /** It lies among installed packages, such as node_modules. */
  readonly installed: boolean
  /** It is or was a symbolic link to a folder, so paths through it now lead elsewhere. They are not all reported. */
  readonly isFolderLink?: boolean | undefined
}

/** The changes to one tree, for one reader. */
export interface ChangeFeed {
  /** Waits until every write that ended before this call is among the changes that `take` gives. */
  readonly refresh: Effect.Effect<void>
  /** The changes that were found since the last `take`, one for each path. */
  readonly take: Effect.Effect<ReadonlyArray<FileChange>>
  /** Why some changes may go unseen. */
  readonly warnings: () => ReadonlyArray<string>
}

/** Knows the files in the workspace, and tells what has changed, whoever changed it. */
export class FileTree extends Context.Tag("bezalel/FileTree")<
  FileTree,
  {
    /**
     * The changes from now until the scope closes. A folder inside the workspace gets those of the whole workspace,
     * since its projects import from each other. Only the changes that `wants` accepts are kept.
     */
    readonly follow: (
      folder: string,
      wants: (change: FileChange) => boolean,
    ) => Effect.Effect<ChangeFeed, never, Scope.Scope>
  }
>() {}
