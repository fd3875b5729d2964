/**
 * Whether a rename makes one name hide another, as when a function gets the name of a local variable of its caller. Such
 * code often still compiles, and not every server checks. So the server is asked what the names mean afterwards.
 */
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { wordIndexes } from "../../domain/symbols/name.ts"
import { positionsIn, previewEdits } from "../../domain/symbols/text-edits.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { LspError } from "../../services/lsp-errors.ts"
import type { Place, PossibleClashes, RenamePlan, ResolvedSymbol } from "../../services/symbols.ts"
import { DEFINITION, definitionsAt, startLookup } from "./lookup.ts"
import { keyOf } from "./places.ts"
import { withServerFor } from "./requests.ts"

type Answer<A> = Effect.Effect<A, LspError>

/** The keys of the definitions of each place. */
const meaningsAt = (request: LspRequest, places: ReadonlyArray<Place>): Answer<ReadonlyArray<ReadonlyArray<string>>> =>
  Effect.gen(function* () {
    const lookup = yield* startLookup(request, { symbol: "", path: request.path }, DEFINITION)
    const answers = yield* Effect.forEach(places, (at) =>
      withServerFor(request, at.path, DEFINITION, (session) => definitionsAt(lookup, session, at)),
    )
    return answers.map((definitions) => definitions.map(keyOf))
  })

const placesAt = (path: string, text: string, offsets: ReadonlyArray<number>): ReadonlyArray<Place> => {
  const positionAt = positionsIn(text)
  return offsets.map(positionAt).map(({ line, character }) => ({ path, line: line + 1, column: character + 1 }))
}

const possibleClashesIn = (
  request: LspRequest,
  { path, text, edits }: RenamePlan["files"][number],
  newName: string,
  symbolKeys: ReadonlySet<string>,
): Answer<PossibleClashes> =>
  Effect.gen(function* () {
    const isEdited = (at: number): boolean => edits.some(({ start, end }) => start <= at && at < end)
    const offsets = wordIndexes(text, newName).filter((at) => !isEdited(at))
    const places = placesAt(path, text, offsets)
    const meanings = yield* meaningsAt(request, places)
    // A comment has no meaning, and an alias already means the symbol.
    const taken = offsets.filter((_, index) => {
      const definitions = meanings[index] ?? []
      const isOwn = [keyOf(places[index] as Place), ...definitions].some((key) => symbolKeys.has(key))
      return definitions.length > 0 && !isOwn
    })
    if (taken.length === 0) return { renamed: [], others: [] }

    const { edited, undo } = previewEdits(text, edits)
    const afterEdits = (at: number): number => {
      const index = edits.findLastIndex(({ end }) => end <= at)
      return at + (undo[index]?.end ?? 0) - (edits[index]?.end ?? 0)
    }
    const renamed = undo.flatMap(({ start, end }) =>
      wordIndexes(edited.slice(start, end), newName).map((at) => start + at),
    )
    return { renamed: placesAt(path, edited, renamed), others: placesAt(path, edited, taken.map(afterEdits)) }
  })

/** Comes before the rename. */
export const findPossibleClashes = (
  request: LspRequest,
  symbol: ResolvedSymbol,
  files: RenamePlan["files"],
  newName: string,
): Answer<PossibleClashes> =>
  Effect.gen(function* () {
    const symbolKeys = new Set([symbol.definition, ...symbol.references].map(keyOf))
    const possibleClashes = yield* Effect.forEach(files, (file) =>
      // A file of a server that cannot give definitions has no suspects.
      Effect.catchTag(possibleClashesIn(request, file, newName, symbolKeys), "RequestRefused", () =>
        Effect.succeed(undefined),
      ),
    )
    return {
      renamed: possibleClashes.flatMap((found) => found?.renamed ?? []),
      others: possibleClashes.flatMap((found) => found?.others ?? []),
    }
  })

export const findClash = (request: LspRequest, { renamed, others }: PossibleClashes): Answer<Option.Option<Place>> =>
  Effect.gen(function* () {
    const ours = new Set((yield* meaningsAt(request, renamed)).flat())
    const theirs = yield* meaningsAt(request, others)
    return Option.fromNullable(others.find((_, index) => theirs[index]?.some((key) => ours.has(key))))
  })
