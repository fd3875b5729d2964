/** The jobs that a server knows. It stores what becomes of each, and forgets it some time after its end. */
import type { Clock } from "effect/Clock"
import type { LiveJob } from "./live-job.ts"
import type { StoredJob } from "./run-folder.ts"
import { FINISHED_HOURS, type Slot } from "./store.ts"
import type { StoredOutput } from "./stored-output.ts"

type KeptFor = NonNullable<StoredJob["keptFor"]>

/** Each kind has its own limit, so that many short keyed commands push out no job and no log. */
const MAX_FINISHED: Readonly<Record<KeptFor, number>> = { list: 500, log: 2000, key: 500 }

export interface Entry {
  readonly job: LiveJob
  readonly output: StoredOutput
  readonly slot: Slot
  readonly keyId: string | undefined
  /** Absent while only its call knows of it. */
  keptFor: KeptFor | undefined
  endedAt: number | undefined
}

export class JobTable {
  readonly #clock: Clock
  readonly #entries = new Map<string, Entry>()
  readonly running = new Set<Entry>()
  /** Oldest first. */
  readonly #finished: Readonly<Record<KeptFor, Set<Entry>>> = { list: new Set(), log: new Set(), key: new Set() }

  constructor(clock: Clock) {
    this.#clock = clock
  }

  add(entry: Entry): void {
    this.#entries.set(entry.job.record().id, entry)
    this.running.add(entry)
  }

  get(id: string): Entry | undefined {
    this.#forgetOld()
    return this.#entries.get(id)
  }

  /** By their start, oldest first. */
  filter(isWanted: (entry: Entry) => boolean): ReadonlyArray<Entry> {
    this.#forgetOld()
    const wanted = [...this.#entries.values()].filter(isWanted)
    return wanted.sort((a, b) => a.job.record().startedAt - b.job.record().startedAt)
  }

  keep(entry: Entry, keptFor: KeptFor): void {
    if (entry.keptFor) this.#finished[entry.keptFor].delete(entry)
    entry.keptFor = keptFor
    entry.output.isPrompt = true
    this.#save(entry)
  }

  finish(entry: Entry): void {
    const wasStored = entry.endedAt !== undefined
    entry.endedAt ??= this.#clock.unsafeCurrentTimeMillis()
    this.running.delete(entry)
    entry.output.close()
    entry.job.finish()
    if (wasStored && entry.keptFor) this.#finished[entry.keptFor].add(entry)
    else if (entry.keptFor) this.#save(entry)
    this.#forgetOld()
  }

  forget(entry: Entry): void {
    this.#entries.delete(entry.job.record().id)
    if (entry.keptFor) this.#finished[entry.keptFor].delete(entry)
    entry.slot.remove()
  }

  #save(entry: Entry): void {
    const { job, output, slot, keptFor, endedAt } = entry
    output.save()
    slot.save({ record: job.record(), keptFor, endedAt })
    if (keptFor && endedAt !== undefined) this.#finished[keptFor].add(entry)
  }

  #forgetOld(): void {
    const cutoff = this.#clock.unsafeCurrentTimeMillis() - FINISHED_HOURS * 3_600_000
    for (const [kind, entries] of Object.entries(this.#finished)) {
      for (const entry of entries) {
        if ((entry.endedAt as number) > cutoff && entries.size <= MAX_FINISHED[kind as KeptFor]) break
        this.forget(entry)
      }
    }
  }
}
