/** What the language server tools share in laying out an answer. */
import * as Effect from "effect/Effect"
import type { Coverage } from "../../domain/coverage/coverage.ts"
import { renderCoverage } from "../../domain/coverage/render.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"

const NOTICE_ROOM = 60
export const NAME_CHARS = 200

/** What an answer left out, in at most a third of the room. */
export const coverageNotes = (coverage: Coverage): Effect.Effect<ReadonlyArray<string>, never, Workspace | Call> =>
  Effect.gen(function* () {
    const { display } = yield* Workspace
    const { budget } = yield* Call
    return renderCoverage(coverage, { display, budget: budget.share(1 / 3) })
  })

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
