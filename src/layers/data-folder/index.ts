/** The DataFolder service. Its layout is `ROOT/PART/RUN/`, where each run's folder has a lock file. */
import { randomBytes } from "node:crypto"
import { basename, dirname, join } from "node:path"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import {
  foldersIn,
  lastUseOf,
  makePrivateFolder,
  openDataRoot,
  removeFolder,
  removeHiddenFolders,
  renameFolder,
} from "../../platform/data-root.ts"
import { holdInScope, loadTryLock } from "../../platform/lock-file.ts"
import { DataFolder, DataFolderFailed, type Part } from "../../services/data-folder.ts"
import { Settings } from "../../services/settings.ts"
import { attemptIn, openRoot, ROOT_NAME } from "./location.ts"

/** The data of a workspace that no server has used for this long is removed. */
const UNUSED_LIMIT = Duration.days(14)
/** Keeps that work away from the start. */
const CLEANUP_DELAY = Duration.minutes(1)
/** A new folder that has no name yet after this long was left by a failure or a kill. */
const ABANDONED_MS = 60_000
const DROP_ORDER: ReadonlyArray<Part> = ["undo", "jobs"]

/** Locks a run's folder until the scope closes. False if a running server holds it. */
type Hold = (folder: string) => Effect.Effect<boolean, DataFolderFailed, Scope.Scope>

const makeHold = Effect.fnUntraced(function* (root: string): Effect.fn.Return<Hold> {
  const load = Effect.tryPromise({ try: loadTryLock, catch: (cause) => new DataFolderFailed({ path: root, cause }) })
  // A failure is not kept: it may pass, as when the disk was full.
  const [loaded, forget] = yield* Effect.cachedInvalidateWithTTL(Effect.uninterruptible(load), Duration.infinity)
  return (folder) =>
    Effect.tapError(loaded, () => forget).pipe(
      Effect.flatMap((tryLock) => holdInScope(attemptIn(root, () => tryLock(join(folder, "lock"))))),
    )
})

/** The folder gets its name only once it is locked, so that no other server takes it for an abandoned one. */
const create = Effect.fnUntraced(function* (root: string, hold: Hold, part: Part) {
  const name = `${yield* Clock.currentTimeMillis}-${randomBytes(4).toString("hex")}`
  const hidden = join(root, part, `.${name}`)
  const folder = join(root, part, name)
  // A command may have removed the whole data folder.
  yield* attemptIn(root, () => openDataRoot(root))
  yield* attemptIn(root, () => removeHiddenFolders(dirname(hidden), Date.now() - ABANDONED_MS))
  yield* attemptIn(root, () => makePrivateFolder(hidden))
  yield* hold(hidden)
  yield* attemptIn(root, () => renameFolder(hidden, folder))
  return folder
})

/** Another server may have removed the folder since it was listed. */
const isGone = ({ cause }: DataFolderFailed): boolean => (cause as NodeJS.ErrnoException).code === "ENOENT"

const adopt = Effect.fnUntraced(function* (root: string, hold: Hold, part: Part, most: number) {
  const adopted: Array<string> = []
  for (const folder of foldersIn(join(root, part))) {
    if (adopted.length >= most) break
    if (yield* Effect.catchIf(hold(folder), isGone, () => Effect.succeed(false))) adopted.push(folder)
  }
  return adopted
})

const removeIfUnused = Effect.fnUntraced(function* (other: string, hold: Hold) {
  const now = yield* Clock.currentTimeMillis
  if (now - (lastUseOf(other) ?? now) < Duration.toMillis(UNUSED_LIMIT)) return
  const isFree = yield* Effect.every(foldersIn(other).flatMap(foldersIn), hold)
  if (isFree) yield* Effect.tryPromise(() => removeFolder(other))
}, Effect.scoped)

const removeUnusedNeighbours = (root: string, hold: Hold): Effect.Effect<void> =>
  Effect.suspend(() => {
    const others = foldersIn(dirname(root)).filter((other) => other !== root && ROOT_NAME.test(basename(other)))
    return Effect.forEach(others, (other) => Effect.ignore(removeIfUnused(other, hold)), { discard: true })
  })

const make = Effect.gen(function* () {
  const root = yield* openRoot(yield* Settings)
  const hold = yield* makeHold(root)
  const offers = new Map<Part, Effect.Effect<boolean>>()
  yield* removeUnusedNeighbours(root, hold).pipe(Effect.delay(CLEANUP_DELAY), Effect.interruptible, Effect.forkScoped)
  return DataFolder.of({
    root,
    create: (part) => create(root, hold, part),
    adopt: (part, most = Number.POSITIVE_INFINITY) => adopt(root, hold, part, most),
    list: (part) => Effect.sync(() => foldersIn(join(root, part))),
    offerToDrop: (part, drop) =>
      Effect.acquireRelease(
        Effect.sync(() => void offers.set(part, drop)),
        () => Effect.sync(() => offers.delete(part)),
      ),
    makeRoom: Effect.exists(DROP_ORDER, (part) => offers.get(part) ?? Effect.succeed(false)),
  })
})

export const DataFolderLive: Layer.Layer<DataFolder, DataFolderFailed, Settings> = Layer.scoped(DataFolder, make)
