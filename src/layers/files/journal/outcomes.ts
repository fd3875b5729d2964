/** Tells what became of a keyed call's changes, from the records of all servers. */
import { basename } from "node:path"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { nextTurn } from "../../../services/call.ts"
import type { Outcome } from "../../../services/files.ts"
import { type Header, OUTCOMES, outcomeIn, parseLines, parseOutcomesName, SLOT } from "./format.ts"
import { gapFile, OUTCOMES_KEPT_MS, OUTCOMES_OPEN_MS, pathsIn, type Store } from "./store.ts"

const USUAL_KEY_AGE_MS = 3_600_000
/** Some file systems round a time down to a second. */
const TIME_ERROR_MS = 1000

const allFiles = (store: Store, prefix: string): Effect.Effect<Array<string>> =>
  Effect.map(store.data.list("journal"), (folders) => folders.flatMap((folder) => pathsIn(store, folder, prefix)))

const mayLackRecords = Effect.fnUntraced(function* (store: Store, startedAt: number | undefined) {
  const now = yield* Clock.currentTimeMillis
  const since = startedAt ?? now - USUAL_KEY_AGE_MS
  const earliestFile = since - OUTCOMES_OPEN_MS
  if (now - earliestFile > OUTCOMES_KEPT_MS) return true
  if ((store.files.timeOf(gapFile(store)) ?? Number.NEGATIVE_INFINITY) + TIME_ERROR_MS >= since) return true
  // Records are not synced, so those from before the machine's last start may be incomplete.
  const names = (yield* allFiles(store, OUTCOMES)).map((path) => parseOutcomesName(basename(path)))
  const bootId = store.files.bootId()
  return names.some((name) => name.bootId !== bootId && name.time >= earliestFile)
})

export const outcomeOf = Effect.fnUntraced(function* (
  store: Store,
  keyId: string,
  startedAt: number | undefined,
): Effect.fn.Return<Outcome> {
  // By id, since a crash can leave a change in both places. Slots go first, since records move from them to outcomes.
  const changes = new Map<string, Header & { readonly outcome: Outcome }>()
  for (const prefix of [SLOT, OUTCOMES]) {
    for (const path of yield* allFiles(store, prefix)) {
      const bytes = store.files.read(path)
      for (const { item, mark } of bytes.includes(keyId) ? parseLines(bytes) : [])
        if ("id" in item && item.keyId === keyId) changes.set(item.id, { ...item, outcome: outcomeIn(mark) })
      yield* nextTurn
    }
  }
  const all = [...changes.values()]
  if (all.some(({ outcome }) => outcome === "unknown")) return "unknown"
  const made = all.filter(({ outcome }) => outcome === "made")
  const takenBack = made.filter(({ takesBack }) => takesBack)
  if (made.length > 2 * takenBack.length) return "made"
  return (yield* mayLackRecords(store, startedAt)) ? "unknown" : "absent"
})
