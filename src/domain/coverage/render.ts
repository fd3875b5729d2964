/** Words a coverage value as the bracketed notes that end a result. */
import { excerpt, plural } from "../text/clip.ts"
import type { Coverage, Gap, GapCause, GapPlace } from "./coverage.ts"

interface Wording {
  readonly subject: (gap: Gap) => string
  readonly advice: string
  /** The most places that are named, however much room there is. */
  readonly named: number
  /** Notes with this start share one line. */
  readonly sharedStart?: string
}

const skipped = (noun: string, advice: string): Wording => ({
  subject: ({ count, atLeast }) => {
    if (!atLeast) return plural(count, noun)
    return count === 0 ? `any ${noun}s (not all were checked)` : `at least ${plural(count, noun)}`
  },
  advice,
  named: 3,
  sharedStart: "Skipped ",
})

const WORDING: Readonly<Record<GapCause, Wording>> = {
  ignored: skipped("ignored path", "set include_ignored"),
  binary: skipped("binary file", "give one as path"),
  link: skipped("link", "name one as path or in the glob"),
  unreadable: skipped("unreadable path", "check the permissions"),
  "not UTF-8": skipped("non-UTF-8 file", "set encoding"),
  unfinished: skipped("file", "simplify the pattern"),
  "not checked": {
    subject: ({ count }) => `Partial: ${count} file(s) not checked`,
    advice: "use lsp_diagnostics",
    named: 10,
  },
  "holds the name": {
    subject: ({ count }) => `The name is also in ${plural(count, "file")}`,
    advice: "check them by hand",
    named: Number.POSITIVE_INFINITY,
  },
}

const MORE = ", …"
/** Brackets and a line break, or what joins two notes of one line. */
const FRAME_CHARS = 12

export interface CoverageStyle {
  /** An absolute path as results show it. */
  readonly display: (path: string) => string
  /** Characters that all the notes together may take. */
  readonly room: number
}

/** A name with a line break or another control character is quoted, so that it cannot pass for two results. */
export const printable = (name: string): string => (/\p{Cc}/u.test(name) ? JSON.stringify(name) : name)

const placeName = ({ path, line }: GapPlace, display: CoverageStyle["display"]): string => {
  const name = path.endsWith("/") ? `${display(path.slice(0, -1))}/` : display(path)
  return line === undefined ? printable(name) : `${printable(name)}:${line}`
}

/** As many whole names as fit, in parentheses. */
const nameList = (gap: Gap, { display, room }: CoverageStyle): string => {
  const names: Array<string> = []
  let left = room - " ()".length - MORE.length
  for (const place of gap.places.slice(0, WORDING[gap.cause].named)) {
    const name = placeName(place, display)
    left -= name.length + ", ".length
    if (left < 0) break
    names.push(name)
  }
  if (names.length === 0) return ""
  const more = names.length < Math.max(gap.count, gap.places.length) ? MORE : ""
  return ` (${names.join(", ")}${more})`
}

const describeGap = (gap: Gap, { display, room }: CoverageStyle): string => {
  const wording = WORDING[gap.cause]
  const subject = wording.subject(gap)
  const reason = excerpt(gap.detail ?? wording.advice, Math.floor((room - subject.length) * 0.75))
  const names = nameList(gap, { display, room: room - subject.length - reason.length - ": ".length })
  // An excerpt joins spaces, which would change a name. Names are there only if all of this fits.
  return names ? `${subject}${names}: ${reason}` : excerpt(`${subject}: ${reason}`, room)
}

/** One line for each note, and none for a complete answer. Every gap and warning gets an equal share of the room. */
export const renderCoverage = ({ gaps, warnings }: Coverage, style: CoverageStyle): ReadonlyArray<string> => {
  const room = Math.floor(style.room / (gaps.length + warnings.length)) - FRAME_CHARS
  const shared = new Map<string, Array<string>>()
  const single: Array<string> = []
  for (const gap of gaps) {
    const text = describeGap(gap, { ...style, room })
    const start = WORDING[gap.cause].sharedStart
    if (start === undefined) single.push(text)
    else shared.set(start, [...(shared.get(start) ?? []), text])
  }
  const notes = [
    ...[...shared].map(([start, texts]) => start + texts.join("; ")),
    ...single,
    ...warnings.map((warning) => excerpt(`Partial: ${warning}`, room)),
  ]
  return notes.map((note) => `[${note}]`)
}
