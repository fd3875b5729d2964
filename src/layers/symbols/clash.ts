/**
 * Whether a rename makes one name hide another, as when a function gets the name of a local variable of its caller. Such
 * code often still compiles, and not every server checks. So the server is asked what the names mean afterwards.
 */
import * as Effect from "effect/Effect"
import type * as Option from "effect/Option"
import { wordIndexes } from "../../domain/symbols/name.ts"
import { positionsIn, previewEdits } from "../../domain/symbols/text-edits.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import type { Place, PossibleClashes, RenamePlan, ResolvedSymbol } from "../../services/symbols.ts"
import { DEFINITION, Lookup } from "./lookup.ts"
import { keyOf } from "./places.ts"
import { withServerFor } from "./requests.ts"

type Answer<A> = Effect.Effect<A, LspError>

/** The keys of the definitions of a place. */
const meaningsAt = (lookup: Lookup, at: Place): Answer<ReadonlyArray<string>> =>
  withServerFor(lookup.request, at.path, DEFINITION, (session) =>
    Effect.map(lookup.definitionsAt(session, at), (definitions) => definitions.map(keyOf)),
  )

const placesAt = (path: string, text: string, offsets: ReadonlyArray<number>): ReadonlyArray<Place> => {
  const positionAt = positionsIn(text)
  return offsets.map(positionAt).map(({ line, character }) => ({ path, line: line + 1, column: character + 1 }))
}

/** Comes before the rename. */
export const findPossibleClashes = (
  request: LspRequest,
  symbol: ResolvedSymbol,
  files: RenamePlan["files"],
  newName: string,
): Answer<PossibleClashes> =>
  Effect.gen(function* () {
    const lookup = new Lookup(request, { symbol: "" }, DEFINITION)
    const symbolKeys = new Set([symbol.definition, ...symbol.references].map(keyOf))
    // A comment has no meaning, and an alias already means the symbol.
    const meansAnother = (at: Place): Answer<boolean> =>
      meaningsAt(lookup, at).pipe(
        Effect.map((keys) => keys.length > 0 && ![keyOf(at), ...keys].some((key) => symbolKeys.has(key))),
        Effect.catchTag("RequestRefused", () => Effect.succeed(false)),
      )
    const renamed: Array<ReadonlyArray<Place>> = []
    const others: Array<ReadonlyArray<Place>> = []
    for (const { path, text, edits } of files) {
      const isEdited = (at: number): boolean => edits.some(({ start, end }) => start <= at && at < end)
      const offsets = wordIndexes(text, newName).filter((at) => !isEdited(at))
      const areTaken = yield* Effect.forEach(placesAt(path, text, offsets), meansAnother)
      const taken = offsets.filter((_, index) => areTaken[index])
      if (taken.length === 0) continue

      const { edited, undo } = previewEdits(text, edits)
      const afterEdits = (at: number): number => {
        const index = edits.findLastIndex(({ end }) => end <= at)
        return at + (undo[index]?.end ?? 0) - (edits[index]?.end ?? 0)
      }
      const written = undo.flatMap(({ start, end }) =>
        wordIndexes(edited.slice(start, end), newName).map((at) => start + at),
      )
      renamed.push(placesAt(path, edited, written))
      others.push(placesAt(path, edited, taken.map(afterEdits)))
    }
    return { renamed: renamed.flat(), others: others.flat() }
  })

export const findClash = (request: LspRequest, { renamed, others }: PossibleClashes): Answer<Option.Option<Place>> =>
  Effect.gen(function* () {
    const lookup = new Lookup(request, { symbol: "" }, DEFINITION)
    const meanings = yield* Effect.forEach(renamed, (at) => meaningsAt(lookup, at))
    const ours = new Set(meanings.flat())
    const clashes = (at: Place): Answer<boolean> =>
      Effect.map(meaningsAt(lookup, at), (keys) => keys.some((key) => ours.has(key)))
    return yield* Effect.findFirst(others, clashes)
  })
