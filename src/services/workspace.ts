import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Stream from "effect/Stream"

/** Paths, locks and safe replacement on top of the FileSystem service. */
export class Workspace extends Context.Tag("bezalel/Workspace")<
  Workspace,
  {
    readonly root: string
    /** The absolute form of a path that a caller gave. */
    readonly resolve: (path: string) => string
    /** An absolute path as results show it: relative inside the workspace, absolute outside. */
    readonly display: (path: string) => string
    /** Streams into a file, making its parents, and replaces it only when the stream has ended well. */
    readonly receive: <E, R>(
      path: string,
      content: Stream.Stream<Uint8Array, E, R>,
    ) => Effect.Effect<{ readonly bytes: number }, E | Error, R>
  }
>() {}
