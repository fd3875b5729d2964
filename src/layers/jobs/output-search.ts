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

/** Cuts a slice back to whole lines. Otherwise `^` and `$` would match in the middle of one. */
const wholeLines = (bytes: Buffer, isFirstSlice: boolean, isLastSlice: boolean): string => {
  const start = isFirstSlice ? 0 : bytes.subarray(0, OVERLAP_BYTES).indexOf(LINE_FEED) + 1
  const keepsEnd = isLastSlice || !bytes.subarray(-OVERLAP_BYTES / 2).includes(LINE_FEED)
  return bytes.toString("utf8", start, keepsEnd ? bytes.length : bytes.lastIndexOf(LINE_FEED))
}

/** The offset of `from` moves back when the line that it is in is redrawn. */
export const searchOutput = (
  output: OutputLog,
  pattern: RegExp,
  from: { readonly offset: number },
  echo: string,
): Effect.Effect<WaitResult> => {
  let searchedTo = from.offset

  const searchSlice = (): WaitResult | "more to search" | "waiting" => {
    const start = Math.max(from.offset, searchedTo - OVERLAP_BYTES)
    const bytes = output.bytes(start, searchedTo + SLICE_BYTES)
    const sliceEnd = start + bytes.length
    const isFirstSlice = start === from.offset
    const isLastSlice = sliceEnd >= output.end
    let text = wholeLines(bytes, isFirstSlice, isLastSlice)
    const isPartOfEcho = echo.startsWith(text) && !output.isClosed
    if (isFirstSlice && (isPartOfEcho || text.startsWith(echo))) text = text.slice(echo.length)
    const found = text !== "" && timedMatch(pattern, text)
    if (found) return found === true ? "matched" : found

    // A slice that brought nothing new has met the gap.
    const next = sliceEnd > searchedTo ? sliceEnd : output.spool.gapEnd + OVERLAP_BYTES
    if (!isLastSlice && next > searchedTo) {
      searchedTo = Math.max(from.offset, next)
      return "more to search"
    }
    // The unfinished line may yet be redrawn, so it will be searched again.
    searchedTo = Math.max(from.offset, output.spool.size)
    return output.isClosed ? "ended" : "waiting"
  }

  const search: Effect.Effect<WaitResult> = Effect.suspend(() => {
    // Always two slices, if there are two. They hold more than one write, so the gap never passes a search that keeps up.
    let result = searchSlice()
    const turnEnd = performance.now() + TURN_MS
    while (result === "more to search") {
      result = searchSlice()
      if (performance.now() > turnEnd) break
    }
    if (result === "more to search") return Effect.zipRight(nextTurn, search)
    if (result === "waiting") return Effect.zipRight(output.nextChange(), search)
    return Effect.succeed(result)
  })
  return search
}
