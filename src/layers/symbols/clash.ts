/**
 * Whether a rename makes one name hide another, as when a function gets the name of a local variable of its caller. Such
 * code often still compiles, and not every server checks. So the server is asked what the names mean afterwards.
 */
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { wordIndexes } from "../../domain/symbols/name.ts"
import { positionsIn, previewEdits } from "../../domain/symbols/text-edits.ts"
import type { LspError, Place } from "../../services/lsp.ts"
import type { ClashSuspects, RenamePlan, ResolvedSymbol } from "../../services/symbols.ts"
import type { Job } from "../lsp/sites.ts"
import { keyOf, withCapable } from "./asking.ts"
import { DEFINITION, definitionsAt, startLookup } from "./lookup.ts"

type Asking<A> = Effect.Effect<A, LspError, FileSystem>

/** The keys of the definitions of each place. */
const meaningsAt = (job: Job, places: ReadonlyArray<Place>): Asking<ReadonlyArray<ReadonlyArray<string>>> =>
  Effect.gen(function* () {
    const lookup = yield* startLookup(job, { symbol: "", path: job.path }, DEFINITION)
    const answers = yield* Effect.forEach(places, (at) =>
      withCapable(job, at.path, DEFINITION, (session) => definitionsAt(lookup, session, at)),
    )
    return answers.map((definitions) => definitions.map(keyOf))
  })

const placesAt = (path: string, text: string, offsets: ReadonlyArray<number>): ReadonlyArray<Place> => {
  const positionAt = positionsIn(text)
  return offsets.map(positionAt).map(({ line, character }) => ({ path, line: line + 1, column: character + 1 }))
}

const suspectsIn = (
  job: Job,
  { path, text, edits }: RenamePlan["files"][number],
  newName: string,
  ownKeys: ReadonlySet<string>,
): Asking<ClashSuspects> =>
  Effect.gen(function* () {
    const isEdited = (at: number): boolean => edits.some(({ start, end }) => start <= at && at < end)
    const offsets = wordIndexes(text, newName).filter((at) => !isEdited(at))
    const places = placesAt(path, text, offsets)
    const meanings = yield* meaningsAt(job, places)
    // A comment has no meaning, and an alias already means the symbol.
    const taken = offsets.filter((_, index) => {
      const definitions = meanings[index] ?? []
      const isOwn = [keyOf(places[index] as Place), ...definitions].some((key) => ownKeys.has(key))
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
export const findSuspects = (
  job: Job,
  symbol: ResolvedSymbol,
  files: RenamePlan["files"],
  newName: string,
): Asking<ClashSuspects> =>
  Effect.gen(function* () {
    const ownKeys = new Set([symbol.definition, ...symbol.references].map(keyOf))
    const suspects = yield* Effect.forEach(files, (file) =>
      // A file of a server that cannot give definitions has no suspects.
      Effect.catchTag(suspectsIn(job, file, newName, ownKeys), "RequestRefused", () => Effect.succeed(undefined)),
    )
    return {
      renamed: suspects.flatMap((found) => found?.renamed ?? []),
      others: suspects.flatMap((found) => found?.others ?? []),
    }
  })

export const findClash = (job: Job, { renamed, others }: ClashSuspects): Asking<Option.Option<Place>> =>
  Effect.gen(function* () {
    const ours = new Set((yield* meaningsAt(job, renamed)).flat())
    const theirs = yield* meaningsAt(job, others)
    return Option.fromNullable(others.find((_, index) => theirs[index]?.some((key) => ours.has(key))))
  })
