/** A job's output as readers see it: cleaned, addressed by cursors, clipped to a result, and searched as it comes. */
import * as Effect from "effect/Effect"
import { TerminalCleaner } from "../../domain/terminal/plain-lines.ts"
import type { Matcher } from "../../domain/terminal/wait-pattern.ts"
import { head, tail } from "../../domain/text/clip.ts"
import { countNewlines } from "../../domain/text/lines.ts"
import { nextTurn } from "../../services/call.ts"
import type { Cursor, JobOutput, WaitResult } from "../../services/jobs.ts"
import type { Spool } from "./spool.ts"

/** A UTF-16 unit takes at most this many bytes of UTF-8. */
const UNIT_BYTES = 3
/** A pattern sees the output in slices, each after the end of the one before, so that a match may span the two. */
const SLICE_BYTES = 65_536
const OVERLAP_BYTES = 4096
/** How long a search of earlier output runs before other calls get their turn. */
const TURN_MS = 5

interface Mark {
  offset: number
  /** Line feeds before the offset. */
  readonly lines: number
}

const newlines = (text: string): number => countNewlines(Buffer.from(text))

/** Drops the broken line at the cut, unless that would give up more than half of the text. */
const wholeFirstLines = (text: string): string => {
  const end = text.lastIndexOf("\n") + 1
  return end > text.length / 2 ? text.slice(0, end) : text
}

const wholeLastLines = (text: string): string => {
  const start = text.indexOf("\n") + 1
  return start < text.length / 2 ? text.slice(start) : text
}

export class OutputLog implements JobOutput {
  readonly #spool: Spool
  readonly #cleaner: TerminalCleaner
  /** A cursor is an index into this, not an offset: a redrawn line moves the places that were given out within it. */
  readonly #marks: Array<Mark> = [{ offset: 0, lines: 0 }]
  readonly #waiters = new Set<() => void>()
  #lines = 0
  #writes = 0
  #closed = false

  constructor(spool: Spool) {
    this.#spool = spool
    this.#cleaner = new TerminalCleaner({
      commit: (bytes) => {
        this.#lines += countNewlines(bytes)
        spool.append(bytes)
      },
      retract: (length) => {
        const end = spool.size + length
        for (let i = this.#marks.length - 1; (this.#marks[i] as Mark).offset > end; i--)
          (this.#marks[i] as Mark).offset = end
      },
    })
  }

  readonly write = (bytes: Buffer): void => {
    this.#cleaner.write(bytes)
    this.#wake()
  }

  close(): void {
    this.#cleaner.end()
    this.#spool.close()
    this.#closed = true
    this.#wake()
  }

  get changed(): Effect.Effect<void> {
    return this.#when(() => this.#closed)
  }

  has(cursor: Cursor): boolean {
    return cursor < this.#marks.length
  }

  cursor(): Cursor {
    const offset = this.#end
    if (this.#marks.at(-1)?.offset !== offset) this.#marks.push({ offset, lines: this.#lines })
    return this.#marks.length - 1
  }

  read(from: Cursor, room: number): string {
    const { offset, lines } = this.#marks[from] as Mark
    const size = this.#end - offset
    const start = this.#bytes(offset, offset + room * UNIT_BYTES)
    const text = start.toString()
    if (start.length === size && text.length <= room) return text

    const path = this.#spool.publish()
    const ending = this.#ending(Math.min(size, room * UNIT_BYTES))
    const source =
      path && ending ? `[Full output: ${path}]` : "[The rest is lost: its log has expired, or there was no room for it]"
    const notice = (count: number): string => `... [${count} lines truncated] ...\n`
    const half = Math.floor((room - source.length - notice(this.#lines + 1).length - 2) / 2)
    const first = wholeFirstLines(head(text, half))
    const reach = tail(ending, half)
    const last = wholeLastLines(reach)
    const cutEndsInLine = last.length === reach.length && ending !== ""
    const cut = this.#lines - lines - newlines(first) - newlines(last) + (cutEndsInLine ? 1 : 0)
    return [first, notice(cut), last, source]
      .map((part) => (part === source || /(^|\n)$/.test(part) ? part : `${part}\n`))
      .join("")
  }

  lastLine(): string {
    return this.#ending(512).trimEnd().split("\n").at(-1) ?? ""
  }

  find(matcher: Matcher, from: Cursor, echo = ""): Effect.Effect<WaitResult> {
    const mark = this.#marks[from] as Mark
    let scanned = mark.offset

    /** Looks at one slice. */
    const scan = (): WaitResult | "behind" | "waiting" => {
      const start = Math.max(mark.offset, scanned - OVERLAP_BYTES)
      const bytes = this.#bytes(start, scanned + SLICE_BYTES)
      const reached = start + bytes.length
      const behind = reached < this.#end
      let text = bytes.toString()
      // A slice is cut back to whole lines, or `^` and `$` would match in the middle of one.
      if (start > mark.offset)
        text = text.slice(bytes.subarray(0, OVERLAP_BYTES).includes(10) ? text.indexOf("\n") + 1 : 0)
      else if (text.startsWith(echo) || (echo.startsWith(text) && !this.#closed)) text = text.slice(echo.length)
      if (behind && bytes.subarray(-OVERLAP_BYTES / 2).includes(10)) text = text.slice(0, text.lastIndexOf("\n"))

      const found = text !== "" && matcher(text)
      if (found !== false) return found ? "matched" : "too slow"
      // The unfinished line may yet be redrawn, so it is looked at again.
      const next = !behind ? this.#spool.size : reached > scanned ? reached : this.#spool.gapEnd + OVERLAP_BYTES
      const advanced = next > scanned
      scanned = behind && !advanced ? this.#spool.size : Math.max(mark.offset, next)
      return behind && advanced ? "behind" : this.#closed ? "ended" : "waiting"
    }

    const step: Effect.Effect<WaitResult> = Effect.suspend(() => {
      // Two slices hold more than one write, so a search that has caught up stays ahead of the gap.
      let result = scan()
      for (const stop = performance.now() + TURN_MS; result === "behind"; ) {
        result = scan()
        if (performance.now() > stop) break
      }
      const seen = this.#writes
      if (result === "waiting")
        return Effect.zipRight(
          this.#when(() => this.#writes !== seen),
          step,
        )
      return result === "behind" ? Effect.zipRight(nextTurn, step) : Effect.succeed(result)
    })
    return step
  }

  #wake(): void {
    this.#writes++
    if (this.#waiters.size === 0) return
    const waiters = [...this.#waiters]
    this.#waiters.clear()
    for (const waiter of waiters) waiter()
  }

  /** Waits for the next write or the end, unless `already` holds. */
  #when(already: () => boolean): Effect.Effect<void> {
    return Effect.async((resume) => {
      if (already()) return resume(Effect.void)
      const waiter = (): void => resume(Effect.void)
      this.#waiters.add(waiter)
      return Effect.sync(() => this.#waiters.delete(waiter))
    })
  }

  get #end(): number {
    return this.#spool.size + this.#cleaner.pending.length
  }

  /** As `Spool.read`, but on into the unfinished line. */
  #bytes(from: number, to: number): Buffer {
    const { size } = this.#spool
    const stored = this.#spool.read(Math.min(from, size), Math.min(to, size))
    if (to <= size || from + stored.length < size) return stored
    return Buffer.concat([stored, this.#cleaner.pending.subarray(Math.max(0, from - size), to - size)])
  }

  #ending(bytes: number): string {
    return this.#bytes(Math.max(this.#end - bytes, this.#spool.gapEnd), this.#end).toString()
  }
}
