/** Changes to converted text, which may be very long. */
import { head } from "../text/clip.ts"

const SLICE = 64 * 1024

/**
 * A global replace in bounded memory: V8 holds dozens of bytes for each match until a replace ends, and one text can
 * have millions. For patterns of a character or two, where a match split between slices does no harm.
 */
export const replaceEach = (text: string, pattern: RegExp, by: (match: string) => string): string => {
  if (text.length <= SLICE) return text.replace(pattern, by)
  const done: Array<string> = []
  for (let rest = text; rest; ) {
    const slice = head(rest, SLICE)
    done.push(slice.replace(pattern, by))
    rest = rest.slice(slice.length)
  }
  return done.join("")
}

/** Trims converted text, but keeps the indentation of a code block at its start. */
export const trimBlocks = (text: string): string => text.replace(/^(?:\s*\n|\s+)/, "").trimEnd()
