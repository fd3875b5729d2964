/**
 * The memory that request bodies share while they arrive. A body counts by what it has sent, so one that stalls is in
 * nobody's way until the room is full. Then one body is read on, the others wait, and slow senders are dropped.
 */
import type { Readable } from "node:stream"

/** A body up to this size never waits. */
const FREE_BYTES = 2 ** 20
/** A sender is slow if it has not sent this much in so many ticks. A busy event loop delays the ticks too. */
const PROGRESS_BYTES = 2 * 2 ** 20
const PROGRESS_TICKS = 20

export interface Upload {
  readonly stream: Readable
  readonly drop: () => void
  size: number
  isWhole: boolean
  sizeAtProgress: number
  ticksSinceProgress: number
}

export class UploadRoom {
  readonly #limit: number
  readonly #tickMs: number
  /** Those over `FREE_BYTES`, oldest first. */
  readonly #counted = new Set<Upload>()
  #held = 0
  /** The one that may pass the limit. Without it, bodies that are all half read would wait for each other. */
  #leader: Upload | undefined
  #newestIsNext = true
  #timer: NodeJS.Timeout | undefined

  constructor(limit: number, tickMs: number) {
    this.#limit = limit
    this.#tickMs = tickMs
  }

  /** `drop` refuses the request, and must call `leave`. */
  enter(stream: Readable, drop: () => void): Upload {
    return { stream, drop, size: 0, isWhole: false, sizeAtProgress: 0, ticksSinceProgress: 0 }
  }

  received(upload: Upload, size: number): void {
    if (size <= FREE_BYTES) return
    this.#counted.add(upload)
    this.#held += size - upload.size
    upload.size = size
    if (size >= upload.sizeAtProgress + PROGRESS_BYTES) {
      upload.sizeAtProgress = size
      upload.ticksSinceProgress = 0
    }
    if (this.#held <= this.#limit) return
    this.#leader ??= upload
    if (upload === this.#leader) return
    upload.stream.pause()
    this.#timer ??= setInterval(() => this.#dropSlowSenders(), this.#tickMs).unref()
  }

  completed(upload: Upload): void {
    upload.isWhole = true
  }

  leave(upload: Upload): void {
    if (!this.#counted.delete(upload)) return
    this.#held -= upload.size
    if (this.#leader === upload) this.#leader = undefined
    const waiting = this.#waiting()
    if (this.#held <= this.#limit) {
      for (const { stream } of waiting) stream.resume()
    } else if (!this.#leader) {
      // The newest, so that it need not wait for a row of stalled ones; and the oldest, so that none waits for ever.
      this.#leader = waiting.at(this.#newestIsNext ? -1 : 0)
      this.#newestIsNext = !this.#newestIsNext
      this.#leader?.stream.resume()
    }
  }

  #waiting(): ReadonlyArray<Upload> {
    return [...this.#counted].filter(({ stream, isWhole }) => stream.isPaused() && !isWhole)
  }

  #dropSlowSenders(): void {
    if (this.#waiting().length === 0) {
      clearInterval(this.#timer)
      this.#timer = undefined
      return
    }
    const sending = [...this.#counted].filter(({ stream, isWhole }) => !stream.isPaused() && !isWhole)
    for (const upload of sending) if (++upload.ticksSinceProgress >= PROGRESS_TICKS) upload.drop()
  }
}
