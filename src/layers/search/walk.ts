/** How the walks of a search share the main thread and the disk. */
import type { PlatformError } from "@effect/platform/Error"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Needs, Step } from "./needs.ts"

export const ENTRIES_BETWEEN_PAUSES = 512
/** Node has four threads for file work. More reads at once would only wait for them. */
const FOLDERS_AT_ONCE = 4

/** Visits several folders at once. A few fibers share them, since a fiber costs more than a visit on a local disk. */
export const visitFolders = <Folder>(
  folders: ReadonlyArray<Folder>,
  visit: (folder: Folder) => Step<void, PlatformError>,
  onUnreadable: (folder: Folder, error: PlatformError) => void,
): Effect.Effect<void, never, Needs | Scope.Scope> => {
  let next = 0
  const visitTheRest = (): Effect.Effect<void, never, Needs | Scope.Scope> => {
    let folder: Folder
    const visits = Effect.gen(function* () {
      while (next < folders.length) {
        folder = folders[next++] as Folder
        yield* visit(folder)
      }
    })
    return Effect.catchAll(visits, (error) => {
      onUnreadable(folder, error)
      return visitTheRest()
    })
  }
  const fibers = folders.slice(0, FOLDERS_AT_ONCE).map(visitTheRest)
  return Effect.all(fibers, { concurrency: fibers.length, discard: true })
}
