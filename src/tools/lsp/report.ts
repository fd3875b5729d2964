/** What the language server tools share in laying out an answer. */
import { clipMiddle } from "../../text/clip.ts"

const NOTICE_ROOM = 60
export const NAME_CHARS = 200

/** Bracketed notes, which together take at most a third of the room. */
export const notes = (texts: ReadonlyArray<string>, room: number): ReadonlyArray<string> =>
  texts.length === 0 ? [] : [clipMiddle(texts.map((text) => `[${text}]`).join("\n"), Math.floor(room / 3), () => " … ")]

export const partial = (doubts: ReadonlyArray<string>, room: number): ReadonlyArray<string> =>
  notes(
    doubts.map((doubt) => `Partial: ${doubt}`),
    room,
  )

/** As many entries as fit before the footer, with the offset to go on from if some do not. */
export const page = (
  entries: ReadonlyArray<string>,
  footer: ReadonlyArray<string>,
  room: number,
  offset: number,
): string => {
  let left = room - footer.join("\n").length - NOTICE_ROOM
  const fitting = entries.findIndex((entry) => {
    left -= entry.length + 1
    return left < 0
  })
  const shown = fitting === -1 ? entries.length : Math.max(1, fitting)
  return [
    ...entries.slice(0, shown),
    ...(shown < entries.length ? [`[Truncated: for the rest, pass offset=${offset + shown}]`] : []),
    ...footer,
  ].join("\n")
}
