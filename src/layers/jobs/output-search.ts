/** Searches a job's output for a pattern, a slice at a time, and waits for more output until it matches or ends. */
import * as Effect from "effect/Effect"
import { timedMatch } from "../../platform/timed-match.ts"
import { nextTurn } from "../../services/call.ts"
import type { WaitResult } from "../../services/jobs.ts"
import type { OutputLog } from "./output-log.ts"

const SLICE_BYTES = 65_536
/** Each slice starts with the end of the one before, so that a match may span the two. */
const OVERLAP_BYTES = 4096
/** How long a search of earlier output runs before other calls get their turn. */
const TURN_MS = 5
const LINE_FEED = 10

export class OutputSearch {
  readonly #output: OutputLog
  readonly #pattern: RegExp
  /** The offset moves back when the line that it is in is redrawn. */
  readonly #from: { readonly offset: number }
  readonly #echo: string
  #searchedTo: number

  constructor(output: OutputLog, pattern: RegExp, from: { readonly offset: number }, echo: string) {
    this.#output = output
    this.#pattern = pattern
    this.#from = from
    this.#echo = echo
    this.#searchedTo = from.offset
  }

  readonly run: Effect.Effect<WaitResult> = Effect.suspend(() => {
    // Always two slices, if there are two. They hold more than one write, so the gap never passes a search that keeps up.
    let result = this.#searchSlice()
    const turnEnd = performance.now() + TURN_MS
    while (result === "more to search") {
      result = this.#searchSlice()
      if (performance.now() > turnEnd) break
    }
    if (result === "more to search") return Effect.zipRight(nextTurn, this.run)
    if (result === "waiting") return Effect.zipRight(this.#output.nextChange(), this.run)
    return Effect.succeed(result)
  })

  #searchSlice(): WaitResult | "more to search" | "waiting" {
    const output = this.#output
    const start = Math.max(this.#from.offset, this.#searchedTo - OVERLAP_BYTES)
    const bytes = output.bytes(start, this.#searchedTo + SLICE_BYTES)
    const sliceEnd = start + bytes.length
    const isLastSlice = sliceEnd >= output.end
    const text = this.#textOf(bytes, start === this.#from.offset, isLastSlice)
    const found = text !== "" && timedMatch(this.#pattern, text)
    if (found === true) return "matched"
    if (found === "too slow") return found

    // A slice that brought nothing new has met the gap.
    const next = sliceEnd > this.#searchedTo ? sliceEnd : output.spool.gapEnd + OVERLAP_BYTES
    if (!isLastSlice && next > this.#searchedTo) {
      this.#searchedTo = Math.max(this.#from.offset, next)
      return "more to search"
    }
    // The unfinished line may yet be redrawn, so it will be searched again.
    this.#searchedTo = Math.max(this.#from.offset, output.spool.size)
    return output.isClosed ? "ended" : "waiting"
  }

  /** Cuts a slice back to whole lines. Otherwise `^` and `$` would match in the middle of one. */
  #textOf(bytes: Buffer, isFirstSlice: boolean, isLastSlice: boolean): string {
    let text = bytes.toString()
    if (isFirstSlice) text = this.#withoutEcho(text)
    else if (bytes.subarray(0, OVERLAP_BYTES).includes(LINE_FEED)) text = text.slice(text.indexOf("\n") + 1)
    if (isLastSlice || !bytes.subarray(-OVERLAP_BYTES / 2).includes(LINE_FEED)) return text
    return text.slice(0, text.lastIndexOf("\n"))
  }

  #withoutEcho(text: string): string {
    const isPartOfEcho = this.#echo.startsWith(text) && !this.#output.isClosed
    return isPartOfEcho || text.startsWith(this.#echo) ? text.slice(this.#echo.length) : text
  }
}
