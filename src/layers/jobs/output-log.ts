/** A job's output as readers see it: cleaned, addressed by cursors, and cut to fit a result. */
import * as Effect from "effect/Effect"
import type { Budget } from "../../domain/budget/budget.ts"
import { TerminalCleaner } from "../../domain/terminal/cleaner.ts"
import { countNewlines } from "../../domain/text/byte-lines.ts"
import type { Cursor, JobOutput, WaitResult } from "../../services/jobs.ts"
import { searchOutput } from "./output-search.ts"
import type { Spool, SpoolState } from "./spool.ts"

/** A UTF-16 unit takes at most this many bytes of UTF-8. */
const UNIT_BYTES = 3
const LAST_LINE_BYTES = 512
const LOG_LOST = "[The rest is lost: its log has expired, or there was no room for it]"

interface Position {
  offset: number
  /** Line feeds before the offset. */
  readonly lines: number
}

/** With the spool's file, all that a later server needs to go on. */
export interface OutputState extends SpoolState {
  readonly lines: number
  /** As Latin-1. */
  readonly unfinishedLine: string
  readonly cursors: Record<Cursor, Position>
}

const cutNotice = (lines: number): string => `... [${lines} lines truncated] ...\n`

const withLineEnd = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`)

/** Drops the broken line at the cut, unless that would give up more than half of the text. */
const wholeFirstLines = (text: string): string => {
  const end = text.lastIndexOf("\n") + 1
  return end > text.length / 2 ? text.slice(0, end) : text
}

const wholeLastLines = (text: string): string => {
  const start = text.indexOf("\n") + 1
  return start < text.length / 2 ? text.slice(start) : text
}

/** The start and the end of an output with `lines` line feeds, around a notice of how many lines are between them. */
const joinEnds = (start: string, end: string, lines: number): string => {
  const first = wholeFirstLines(start)
  const last = wholeLastLines(end)
  const shownLines = countNewlines(Buffer.from(first + last))
  const brokenLines = last === end && end !== "" ? 1 : 0
  return withLineEnd(first) + cutNotice(lines - shownLines + brokenLines) + withLineEnd(last)
}

export class OutputLog implements JobOutput {
  isClosed = false
  /** Holds the finished lines. The unfinished one is in the cleaner. */
  readonly spool: Spool
  readonly #cleaner: TerminalCleaner
  /** A cursor is an index into this, not an offset: a redrawn line moves the positions that were given out within it. */
  readonly #positions: Array<Position> = [{ offset: 0, lines: 0 }]
  /** Made only when someone waits. */
  #change: Effect.Latch | undefined
  #lines = 0
  /** The positions before this one are as at the last checkpoint. */
  #firstChanged = 1
  readonly #onNewCursor: (() => void) | undefined

  constructor(spool: Spool, onNewCursor?: () => void) {
    this.spool = spool
    this.#onNewCursor = onNewCursor
    this.#cleaner = new TerminalCleaner({
      commit: (bytes) => {
        this.#lines += countNewlines(bytes)
        spool.append(bytes)
      },
      retract: (length) => this.#movePositionsBack(spool.size + length),
    })
  }

  readonly write = (bytes: Buffer): void => {
    this.#cleaner.write(bytes)
    this.#wakeWaiters()
  }

  close(): void {
    this.#cleaner.end()
    this.spool.close()
    this.isClosed = true
    this.#wakeWaiters()
  }

  /** Writes the output to its file. The state has only the cursors that are new or have moved since the last one. */
  checkpoint(): OutputState {
    const first = this.#firstChanged
    this.#firstChanged = this.#positions.length
    return {
      ...this.spool.checkpoint(),
      lines: this.#lines,
      unfinishedLine: this.#cleaner.pending.toString("latin1"),
      cursors: Object.fromEntries(this.#positions.slice(first).map((position, index) => [first + index, position])),
    }
  }

  /** `goesOn`: more output may come. */
  restore(state: OutputState, goesOn: boolean): void {
    this.spool.restore(state, goesOn)
    this.#lines = state.lines
    this.#cleaner.write(Buffer.from(state.unfinishedLine, "latin1"))
    Object.assign(this.#positions, state.cursors)
    this.#firstChanged = this.#positions.length
  }

  nextChange(): Effect.Effect<void> {
    if (this.isClosed) return Effect.void
    this.#change ??= Effect.unsafeMakeLatch()
    return this.#change.await
  }

  has(cursor: Cursor): boolean {
    return this.#positions[cursor] !== undefined
  }

  cursor(): Cursor {
    const offset = this.end
    if (this.#positions.at(-1)?.offset !== offset) {
      this.#positions.push({ offset, lines: this.#lines })
      this.#onNewCursor?.()
    }
    return this.#positions.length - 1
  }

  read(from: Cursor, budget: Budget): string {
    const { offset, lines } = this.#positions[from] as Position
    const size = this.end - offset
    const maxBytes = Math.min(size, budget.chars * UNIT_BYTES)
    const startBytes = this.bytes(offset, offset + maxBytes)
    const start = startBytes.toString()
    if (startBytes.length === size && budget.fits(start)) return start

    const path = this.spool.publish()
    const end = this.#lastText(maxBytes)
    const footer = path && end ? `[Full output: ${path}]` : LOG_LOST
    const half = budget.less(footer, cutNotice(this.#lines + 1), "\n\n").share(1 / 2)
    return joinEnds(half.head(start), half.tail(end), this.#lines - lines) + footer
  }

  lastLine(): string {
    return this.#lastText(LAST_LINE_BYTES).trimEnd().split("\n").at(-1) ?? ""
  }

  find(pattern: RegExp, from: Cursor, echo = ""): Effect.Effect<WaitResult> {
    return searchOutput(this, pattern, this.#positions[from] as Position, echo)
  }

  get end(): number {
    return this.spool.size + this.#cleaner.pending.length
  }

  /** As `Spool.read`, but on into the unfinished line. */
  bytes(from: number, to: number): Buffer {
    const { size } = this.spool
    const stored = this.spool.read(Math.min(from, size), Math.min(to, size))
    if (to <= size || from + stored.length < size) return stored
    return Buffer.concat([stored, this.#cleaner.pending.subarray(Math.max(0, from - size), to - size)])
  }

  #lastText(maxBytes: number): string {
    return this.bytes(Math.max(this.end - maxBytes, this.spool.gapEnd), this.end).toString()
  }

  #movePositionsBack(end: number): void {
    const lastValid = this.#positions.findLastIndex(({ offset }) => offset <= end)
    for (const position of this.#positions.slice(lastValid + 1)) position.offset = end
    this.#firstChanged = Math.min(this.#firstChanged, lastValid + 1)
  }

  #wakeWaiters(): void {
    const change = this.#change
    this.#change = undefined
    change?.unsafeOpen()
  }
}
