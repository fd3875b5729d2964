/** What the parts of the journal share: the way to its files, and their age limit. */
import { join } from "node:path"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { JournalOperations } from "../../../platform/disk-journal.ts"
import { type DataFolder, DataFolderFailed } from "../../../services/data-folder.ts"
import { OUTCOMES, parseLines, parseOutcomesName, SLOT } from "./format.ts"

export interface Store {
  readonly data: DataFolder["Type"]
  readonly files: JournalOperations
}

export type Stored<A = void> = Effect.Effect<A, DataFolderFailed>

/** A file takes outcomes for half an hour. The key of a call that was cut off is kept for an hour from the restart. */
export const OUTCOMES_OPEN_MS: number = Duration.toMillis("30 minutes")
export const OUTCOMES_KEPT_MS: number = Duration.toMillis("1 day")
/** For one server: 16 MiB, and more outcomes than there can be keys. */
const MAX_OUTCOME_FILES = 256

export const tryIn = <A>({ data }: Store, action: () => A): Stored<A> =>
  Effect.try({ try: action, catch: (cause) => new DataFolderFailed({ path: data.root, cause }) })

export const awaitIn = <A>({ data }: Store, action: () => Promise<A>): Stored<A> =>
  Effect.tryPromise({ try: action, catch: (cause) => new DataFolderFailed({ path: data.root, cause }) })

const isFull = ({ cause }: DataFolderFailed): boolean =>
  ["ENOSPC", "EDQUOT"].includes((cause as NodeJS.ErrnoException).code ?? "")

/** Tries again for as long as other data can make way. */
export const withRoom = <A>(store: Store, write: Stored<A>): Stored<A> =>
  Effect.catchIf(write, isFull, (error) =>
    Effect.flatMap(store.data.makeRoom, (freed) => (freed ? withRoom(store, write) : error)),
  )

export const namesIn = ({ files }: Store, folder: string, prefix: string): Array<string> =>
  files
    .names(folder)
    .filter((name) => name.startsWith(prefix))
    .sort()

export const pathsIn = (store: Store, folder: string, prefix: string): Array<string> =>
  namesIn(store, folder, prefix).map((name) => join(folder, name))

/** Its time is that of the last keyed change that has no record. */
export const gapFile = ({ data }: Store): string => join(data.root, "unrecorded")

/** A call that began before now, and has no record, is no longer taken to have done nothing. */
export const noteGap = (store: Store): Effect.Effect<void> =>
  Effect.flatMap(Clock.currentTimeMillis, (now) =>
    Effect.ignoreLogged(tryIn(store, () => store.files.touch(gapFile(store), now))),
  )

export const dropOldOutcomes = Effect.fnUntraced(function* (store: Store, folder: string) {
  const now = yield* Clock.currentTimeMillis
  for (const [index, name] of namesIn(store, folder, OUTCOMES).reverse().entries()) {
    const isOld = index >= MAX_OUTCOME_FILES || now - parseOutcomesName(name).time > OUTCOMES_KEPT_MS
    if (isOld) yield* tryIn(store, () => store.files.remove(join(folder, name)))
  }
})

/** For a folder that we hold and do not write to. Removes what is of no more use, and the folder if that is all. */
export const tidy = Effect.fnUntraced(function* (store: Store, folder: string) {
  const { files } = store
  yield* dropOldOutcomes(store, folder)
  for (const slot of pathsIn(store, folder, SLOT))
    if (parseLines(files.read(slot)).length === 0) yield* tryIn(store, () => files.remove(slot))
  const isNeeded = [SLOT, OUTCOMES].some((prefix) => namesIn(store, folder, prefix).length > 0)
  if (!isNeeded) yield* awaitIn(store, () => files.removeFolder(folder))
}, Effect.ignoreLogged)
