/**
 * The Keys service. Each server writes only its own folder, so there is no lock to wait for. To claim a key, a server
 * writes it and then reads the others' folders. Of two that do so at once, at least one sees the other, and steps back.
 */
import { randomUUID } from "node:crypto"
import { join } from "node:path"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { removeFile, writeFiller } from "../../platform/record-file.ts"
import { attempt } from "../../platform/stat.ts"
import { DataFolder, DataFolderFailed } from "../../services/data-folder.ts"
import { type Claim, type EarlierUse, KEY_LIMITS, type KeyLimits, type KeyRequest, Keys } from "../../services/keys.ts"
import { attemptIn } from "../data-folder/location.ts"
import { makeFolders } from "./folders.ts"
import type { End, KeyUse, ResultPlace, Start } from "./key-file.ts"
import type { KeyFolder, Slot } from "./key-folder.ts"

/** Room for a server's first keys: until it has a folder, it has no reserve of its own. */
const SPARE_BYTES = 64 * 1024
const CLEANUP_INTERVAL = Duration.minutes(5)

interface Found extends KeyUse {
  readonly folder: KeyFolder
}

const idOf = ({ start }: KeyUse): string => start[2]

/** Undefined if the call may run. */
const earlierUse = (uses: ReadonlyArray<Found>, { fingerprint, withoutEffect }: KeyRequest): EarlierUse | undefined => {
  if (uses.some(({ start }) => start[1] !== fingerprint)) return { _tag: "OtherArguments" }
  const ended = uses.find(({ end }) => end?.[0] === "ended")
  const place = ended?.end?.[2]
  if (ended) return { _tag: "Ended", result: place && ended.folder.readResult(idOf(ended), place) }
  if (uses.some(({ end }) => !end)) return { _tag: "Running" }
  const cutOff = uses.find((use) => !withoutEffect.includes(idOf(use)))
  return cutOff && { _tag: "CutOff", keyId: idOf(cutOff), startedAt: cutOff.start[3] }
}

const isDiskFull = ({ cause }: DataFolderFailed): boolean =>
  ["ENOSPC", "EDQUOT"].includes((cause as NodeJS.ErrnoException).code ?? "")

/** Tries again for as long as the disk is full and room can be made. Undefined if it fails. */
const tryToStore = <A>(
  what: string,
  write: Effect.Effect<A, DataFolderFailed>,
  makeRoom: Effect.Effect<boolean>,
): Effect.Effect<A | undefined> =>
  Effect.catchAll(write, (error) =>
    Effect.flatMap(isDiskFull(error) ? makeRoom : Effect.succeed(false), (hasRoom) =>
      hasRoom
        ? tryToStore(what, write, makeRoom)
        : Effect.as(Effect.logWarning(`${what} was not stored: ${error.message}`), undefined),
    ),
  )

const make = Effect.fnUntraced(function* (limits: KeyLimits) {
  const data = yield* DataFolder
  const folders = yield* makeFolders(limits)
  const lock = yield* Effect.makeSemaphore(1)
  const alone = <A, E>(work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    lock.withPermits(1)(Effect.uninterruptible(work))

  const spare = join(data.root, "spare")
  const keepSpare = Effect.sync(() => attempt(() => writeFiller(spare, SPARE_BYTES)))
  const roomForKey = Effect.exists(
    [Effect.sync(() => removeFile(spare)), data.makeRoom, folders.dropOldestResults],
    (free) => free,
  )

  /** The uses of a key that still count. */
  const find = Effect.fnUntraced(function* (key: string) {
    yield* folders.refresh
    const expired = (yield* Clock.currentTimeMillis) - limits.minutes * 60_000
    const counts = ({ end }: KeyUse): boolean => !end || (end[0] !== "released" && end[1] > expired)
    const usesIn = (folder: KeyFolder): ReadonlyArray<Found> =>
      folder.keyFiles.flatMap((keyFile) => keyFile.find(key) ?? []).map((use) => ({ ...use, folder }))
    return yield* attemptIn(data.root, () => folders.all().flatMap(usesIn).filter(counts))
  })

  const begin = (start: Start): Effect.Effect<Slot | undefined> => {
    const append = Effect.gen(function* () {
      const folder = yield* folders.writable
      const now = yield* Clock.currentTimeMillis
      const slot = yield* attemptIn(folder.path, () => folder.appendKey(start, now))
      slot.keyFile.running++
      return slot
    })
    return tryToStore("a key", append, roomForKey)
  }

  /** False if it could not be written. */
  const end = (slot: Slot | undefined, state: End[0], place?: ResultPlace): Effect.Effect<boolean> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => {
      if (!slot) return Effect.succeed(false)
      slot.keyFile.running--
      const record: End = place ? [state, now, place] : [state, now]
      const write = attemptIn(slot.folder.path, () => slot.keyFile.writeEnd(slot.index, record))
      return Effect.map(tryToStore("the end of a call", Effect.as(write, true), roomForKey), Boolean)
    })

  /** The call itself may have freed the disk, or removed the data folder. Then its key is stored now. */
  const slotAtEnd = Effect.fnUntraced(function* (start: Start, first: Slot | undefined) {
    if (first && !first.folder.isRemoved) return first
    yield* end(first, "released")
    return yield* begin(start)
  })

  const finish = Effect.fnUntraced(function* (start: Start, first: Slot | undefined, result: unknown) {
    const slot = yield* slotAtEnd(start, first)
    if (!slot) return "nothing" as const
    const now = yield* Clock.currentTimeMillis
    const write = attemptIn(slot.folder.path, () => slot.folder.appendResult(start[2], result, now))
    const place = yield* tryToStore("a result", write, data.makeRoom)
    const hasEnded = yield* end(slot, "ended", place)
    yield* folders.prune
    return place && hasEnded ? ("all" as const) : ("key" as const)
  })

  const tryClaim = Effect.fnUntraced(function* (request: KeyRequest) {
    let uses = yield* find(request.key)
    if (uses.some((use) => !use.end)) {
      yield* folders.adopt
      uses = yield* find(request.key)
    }
    const earlier = yield* attemptIn(data.root, () => earlierUse(uses, request))
    if (earlier) return earlier

    const start: Start = [request.key, request.fingerprint, randomUUID(), yield* Clock.currentTimeMillis]
    const slot = yield* begin(start)
    const known = [start[2], ...uses.map(idOf)]
    const after = yield* Effect.onError(find(request.key), () => end(slot, "released"))
    if (after.every((use) => known.includes(idOf(use)))) return { _tag: "Begun", start, slot } as const
    yield* end(slot, "released")
    return { _tag: "Running" } as const
  })

  const sync = ({ keyFile: { file } }: Slot): Effect.Effect<unknown> => {
    const catchError = (cause: unknown): DataFolderFailed => new DataFolderFailed({ path: file.path, cause })
    return tryToStore("a key", Effect.tryPromise({ try: () => file.sync(), catch: catchError }), roomForKey)
  }

  const claim = Effect.fnUntraced(function* (
    request: KeyRequest,
  ): Effect.fn.Return<Claim | EarlierUse, DataFolderFailed> {
    const outcome = yield* alone(tryClaim(request))
    if (outcome._tag !== "Begun") return outcome
    const { start, slot } = outcome
    if (slot && request.sync) yield* sync(slot)
    return {
      _tag: "Claim",
      keyId: start[2],
      finish: (result) => alone(finish(start, slot, result)),
      cutOff: alone(Effect.flatMap(slotAtEnd(start, slot), (last) => Effect.asVoid(end(last, "cut off")))),
    }
  }, Effect.uninterruptible)

  yield* keepSpare
  const cleanUp = alone(Effect.all([Effect.ignore(folders.adopt), folders.prune, keepSpare]))
  yield* cleanUp.pipe(Effect.delay(CLEANUP_INTERVAL), Effect.forever, Effect.interruptible, Effect.forkScoped)
  return Keys.of({ claim })
})

export const keysLayer = (limits: KeyLimits): Layer.Layer<Keys, never, DataFolder> => Layer.scoped(Keys, make(limits))

export const KeysLive: Layer.Layer<Keys, never, DataFolder> = keysLayer(KEY_LIMITS)
