import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as RcMap from "effect/RcMap"
import { isWithin } from "../../domain/path/within.ts"
import { type FileChange, FileTree } from "../../services/file-tree.ts"
import { Settings } from "../../services/settings.ts"
import { TreeWatcher } from "./watcher.ts"

/** Two changes to one path, as one. */
const mergeChanges = (before: FileChange | undefined, next: FileChange): FileChange => {
  if (before?.kind === "created" && next.kind === "changed") return before
  if (before?.kind === "deleted" && next.kind === "created") return { ...next, kind: "changed" }
  return next
}

export const FileTreeLive: Layer.Layer<FileTree, never, Settings> = Layer.scoped(
  FileTree,
  Effect.gen(function* () {
    const { workdir } = yield* Settings
    const watchers = yield* RcMap.make({
      lookup: (base: string) =>
        Effect.acquireRelease(
          Effect.sync(() => new TreeWatcher(base)),
          (watcher) => Effect.sync(() => watcher.close()),
        ),
    })

    return FileTree.of({
      follow: Effect.fnUntraced(function* (folder, wants) {
        const watcher = yield* RcMap.get(watchers, isWithin(workdir, folder) ? workdir : folder)
        const refresh = Effect.promise(() => watcher.look())
        const pending = new Map<string, FileChange>()
        const listener = (change: FileChange): void => {
          if (wants(change)) pending.set(change.path, mergeChanges(pending.get(change.path), change))
        }
        yield* refresh
        yield* Effect.acquireRelease(
          Effect.sync(() => watcher.listeners.add(listener)),
          () => Effect.sync(() => watcher.listeners.delete(listener)),
        )
        const take = Effect.sync(() => {
          const changes = [...pending.values()]
          pending.clear()
          return changes
        })
        const warnings = (): ReadonlyArray<string> => (watcher.truncated ? ["the tree is too large to follow"] : [])
        return { refresh, take, warnings }
      }),
    })
  }),
)
