/** Opens the journal, which lets the next server end a change that a crash cut off. `format.ts` describes its files. */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Scope } from "effect/Scope"
import { JournalDisk } from "../../../platform/disk-journal.ts"
import { DataFolder } from "../../../services/data-folder.ts"
import type { Workspace } from "../../../services/files.ts"
import type { Files } from "../open.ts"
import { outcomeOf } from "./outcomes.ts"
import { recover, unfinishedChanges } from "./recover.ts"
import type { Store } from "./store.ts"
import { Writer } from "./writer.ts"

export interface Journal extends Pick<Workspace["Type"], "outcomeOf"> {
  /** Undefined where a program provides no `DataFolder`. Changes then have no record. */
  readonly writer: Writer | undefined
}

const warnIfUnfinished = (store: Store): Effect.Effect<void> =>
  Effect.flatMap(unfinishedChanges(store), (changes) =>
    changes.some(({ hasSteps }) => hasSteps)
      ? Effect.logWarning("another server's change to files is unfinished. A read-only server does not recover it.")
      : Effect.void,
  )

/** Recovers first. */
export const openJournal = Effect.fnUntraced(function* (
  io: Files,
  readOnly: boolean,
): Effect.fn.Return<Journal, never, Scope> {
  const data = yield* Effect.serviceOption(DataFolder)
  if (Option.isNone(data)) return { writer: undefined, outcomeOf: () => Effect.succeed("unknown") }
  const store = { data: data.value, files: yield* JournalDisk }
  const settle = readOnly ? warnIfUnfinished(store) : recover(io, store)
  yield* settle
  return {
    writer: new Writer(store, yield* Effect.scope),
    // The call's server may have died since this one started.
    outcomeOf: (keyId, startedAt) => Effect.zipRight(settle, outcomeOf(store, keyId, startedAt)),
  }
})
