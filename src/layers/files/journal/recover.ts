/** Ends the changes of servers that have died. It may be killed at any point, and run again. */
import { basename, dirname, join } from "node:path"
import * as Cause from "effect/Cause"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import type { Outcome } from "../../../services/files.ts"
import type { Files } from "../open.ts"
import { undoAll } from "../roll-back.ts"
import { removeTempFiles } from "../temp-files.ts"
import { backupOf, type Noted, stateOf, type Undo } from "../undo.ts"
import { type Header, type Line, LineFile, outcomeIn, outcomesName, parseLines, SLOT } from "./format.ts"
import { pathsIn, type Store, tidy, tryIn } from "./store.ts"

/** How long to wait for a change that another server is making or recovering. */
const WAIT_MS = 10_000
const POLL_MS = 20

const undosIn = (lines: ReadonlyArray<Line>): Array<Noted> =>
  lines.flatMap(({ item, position, mark }) => ("undo" in item ? { undo: item.undo, position, mark } : []))

/** The undos of the steps that happen in one system call. */
const ATOMIC: ReadonlyArray<Undo["_tag"]> = ["RestoreBackup", "RemoveNewFile", "MoveBack", "None"]

/** Such a step is whole if it is there at all. It is never undone: its record is not synced, and may be out of date. */
const isLoneStepMade = Effect.fnUntraced(function* (io: Files, { hasOneStep }: Header, undos: ReadonlyArray<Noted>) {
  const last = undos.findLast(({ mark }) => mark !== "over")
  if (!hasOneStep || last?.mark !== "open" || !ATOMIC.includes(last.undo._tag)) return false
  const state = yield* Effect.orElseSucceed(stateOf(io, last), () => "lost")
  return state === "done" || state === "changed"
})

const decide = Effect.fnUntraced(function* (
  io: Files,
  store: Store,
  slot: LineFile,
  header: Header,
  undos: Array<Noted>,
) {
  if (yield* isLoneStepMade(io, header, undos)) return "made"
  const left = yield* undoAll(io, undos, ({ position = 0, mark }) =>
    Effect.ignoreLogged(tryIn(store, () => slot.mark(position, mark))),
  )
  if (left.length > 0)
    yield* Effect.logWarning(`a change that a crash cut off was undone, except for these: ${left.join(", ")}`)
  else if (undos.length > 0)
    yield* Effect.logInfo(`a change to ${undos.at(-1)?.undo.path} that a crash cut off was undone`)
  return left.length > 0 ? "unknown" : "absent"
})

const recoverSlot = Effect.fnUntraced(function* (io: Files, store: Store, path: string) {
  const { files } = store
  const [first, ...lines] = parseLines(files.read(path))
  if (!first) return
  const header = first.item as Header
  const undos = undosIn(lines)
  let outcome: Outcome = outcomeIn(first.mark)
  if (first.mark === "open") {
    const file = yield* Effect.acquireRelease(
      tryIn(store, () => files.open(path, "open")),
      (opened) => Effect.sync(() => opened.close()),
    )
    const slot = new LineFile(file)
    const paths = undos.flatMap(({ undo }) => ("from" in undo ? [undo.real, undo.from] : undo.real))
    outcome = yield* io.lockPaths(paths, "exclusive", decide(io, store, slot, header, undos))
    yield* tryIn(store, () => slot.mark(first.position, outcome))
  }
  const kept = new Set(undos.filter(({ mark }) => mark === "left").map(({ undo }) => backupOf(undo)))
  const temporaries = lines.flatMap(({ item }) =>
    "temporary" in item && !kept.has(item.temporary) ? item.temporary : [],
  )
  yield* removeTempFiles(io.fs, temporaries)

  // The slot's header is the outcome, and a rename needs no room.
  const name = outcomesName(yield* Clock.currentTimeMillis, files.bootId(), basename(path))
  const isWanted = header.keyId !== undefined && outcome !== "absent"
  yield* tryIn(store, () => (isWanted ? files.rename(path, join(dirname(path), name)) : files.remove(path)))
}, Effect.scoped)

const warn = (cause: Cause.Cause<Error>): Effect.Effect<void> =>
  Effect.logWarning(`a change that a crash cut off may be half made: ${(Cause.squash(cause) as Error).message}`)

/** Gives the folders that it could take over, or undefined if the data folder cannot be used. */
const recoverDeadServers = (io: Files, store: Store): Effect.Effect<ReadonlyArray<string> | undefined> =>
  Effect.gen(function* () {
    const folders = yield* store.data.adopt("journal")
    for (const folder of folders) {
      for (const slot of pathsIn(store, folder, SLOT)) yield* Effect.catchAllCause(recoverSlot(io, store, slot), warn)
      yield* tidy(store, folder)
    }
    return folders
  }).pipe(
    Effect.catchAllCause((cause) => Effect.as(warn(cause), undefined)),
    Effect.scoped,
    Effect.uninterruptible,
  )

interface Unfinished {
  readonly id: string
  readonly folder: string
  /** A download that is still arriving has none. */
  readonly hasSteps: boolean
}

/** The changes that are not over, of all servers, dead or not. */
export const unfinishedChanges = (store: Store): Effect.Effect<Array<Unfinished>> =>
  Effect.map(store.data.list("journal"), (folders) =>
    folders
      .flatMap((folder) => pathsIn(store, folder, SLOT))
      .flatMap((slot) => {
        const [first, ...lines] = parseLines(store.files.read(slot))
        return first
          ? {
              id: (first.item as Header).id,
              folder: dirname(slot),
              hasSteps: first.mark === "open" && undosIn(lines).length > 0,
            }
          : []
      }),
  )

/** When it ends, no change that was under way at its start is half made. */
export const recover = Effect.fnUntraced(function* (io: Files, store: Store) {
  let awaited = yield* unfinishedChanges(store)
  // Another process gives no event when it has finished.
  for (const end = performance.now() + WAIT_MS; awaited.length > 0 && performance.now() < end; ) {
    const tried = yield* recoverDeadServers(io, store)
    if (!tried) return
    const ids = new Set(awaited.flatMap(({ id, folder }) => (tried.includes(folder) ? [] : id)))
    awaited = (yield* unfinishedChanges(store)).filter(({ id, hasSteps }) => hasSteps && ids.has(id))
    if (awaited.length > 0) yield* Effect.withClock(Effect.sleep(POLL_MS), Clock.make())
  }
})
