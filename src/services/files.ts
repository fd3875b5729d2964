import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Stream from "effect/Stream"
import type { Change, Entries, Entry, Outcome, Plan, Target } from "../domain/files/entry.ts"
import type { FileError } from "../domain/files/errors.ts"

export * from "../domain/files/entry.ts"
export * from "../domain/files/errors.ts"

/** Paths, locks and safe replacement on top of the FileSystem service. */
export class Workspace extends Context.Tag("bezalel/Workspace")<
  Workspace,
  {
    readonly root: string
    /** The absolute form of a path that a caller gave, with `~` expanded. It does not look at the disk. */
    readonly resolve: (path: string) => string
    /** As `resolve`, but a name whose accents are stored in another way is spelled as on the disk. */
    readonly find: (path: string) => Effect.Effect<string>
    /** Where an absolute path really is, and where it leads if it is a link. Nothing need be there. */
    readonly follow: (path: string) => Effect.Effect<ReadonlyArray<string>>
    /** An absolute path as results show it: relative inside the workspace, absolute outside. */
    readonly display: (path: string) => string
    /** Reads a regular file while no change to it is under way. */
    readonly inspect: <A, E, R>(
      path: string,
      use: (entry: Entry) => Effect.Effect<A, E, R>,
    ) => Effect.Effect<A, E | FileError, R>
    /**
     * Locks the targets, asks for a plan and commits all of it or none. Targets with one real path share one entry.
     * Once the commit has begun it is not interrupted. `plan` must not call back into this service for those paths.
     * If another process changes a target meanwhile, `plan` runs again with new entries, so it must change nothing itself.
     */
    readonly change: <const T extends ReadonlyArray<Target>, P extends Plan, E, R>(
      targets: T,
      plan: (entries: Entries<T>) => Effect.Effect<P, E, R>,
    ) => Effect.Effect<P, E | FileError, R>
    /** Streams into a file, making its parents, and replaces it only when the stream has ended well and nobody has changed it since it began. */
    readonly receive: <E, R>(
      path: string,
      content: Stream.Stream<Uint8Array, E, R>,
    ) => Effect.Effect<{ readonly bytes: number; readonly version: string }, E | FileError, R>
    /**
     * What became of the changes that a call with this `Call.keyId` made through this service, on any server of the
     * workspace, before a crash cut it off. Without `startedAt`, the call is taken to be at most an hour old.
     */
    readonly outcomeOf: (keyId: string, startedAt?: number) => Effect.Effect<Outcome>
  }
>() {}

/** If a caller provides this, Workspace runs each commit through it, with the paths locked. Undo records them so. */
export class CommitObserver extends Context.Tag("bezalel/CommitObserver")<
  CommitObserver,
  <E>(changes: ReadonlyArray<Change>, commit: Effect.Effect<void, E>) => Effect.Effect<void, E>
>() {}
