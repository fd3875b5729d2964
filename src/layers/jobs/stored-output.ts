/** Decides when a job's output is saved, so that a later server can show it. */
import { OutputLog } from "./output-log.ts"
import type { StoredJob } from "./run-folder.ts"
import { Spool } from "./spool.ts"
import type { Slot } from "./store.ts"

/** Most commands end sooner, and then need no file. */
const DELAY_MS = 100
/** Once the log is full, each save writes its whole tail. */
const FULL_DELAY_MS = 1000

export class StoredOutput {
  readonly log: OutputLog
  /** Saves output as it comes, where it would otherwise wait a moment. */
  isPrompt: boolean
  readonly #slot: Slot
  #received: number
  /** A plain timer: one is set and cleared for nearly every command. */
  #timer: NodeJS.Timeout | undefined

  constructor(slot: Slot, { output, received = 0, record, keyId, keptFor }: StoredJob) {
    this.#slot = slot
    this.#received = received
    this.isPrompt = keyId !== undefined || keptFor !== undefined
    // What a reader has seen, and the cursor that follows it, must hold after a restart.
    this.log = new OutputLog(new Spool(slot.logFile), this.save)
    if (output) this.log.restore(output, record.running)
  }

  readonly write = (bytes: Buffer): void => {
    this.log.write(bytes)
    const { isFull } = this.log.spool
    if (this.isPrompt && !isFull) this.save()
    else this.#timer ??= setTimeout(this.save, isFull ? FULL_DELAY_MS : DELAY_MS)
  }

  /** For output that came after the death of the command's server. */
  readonly writeLater = (bytes: Buffer): void => {
    this.#received += bytes.length
    this.write(bytes)
  }

  readonly save = (): void => {
    this.#cancelTimer()
    this.#slot.save({ output: this.log.checkpoint(), received: this.#received })
  }

  close(): void {
    this.#cancelTimer()
    this.log.close()
  }

  #cancelTimer(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
  }
}
