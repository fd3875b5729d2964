/** The places that hold a name although no server has explained them. Any of them may be a use of the symbol. */
import * as Effect from "effect/Effect"
import { type Coverage, complete, type GapPlace } from "../../domain/coverage/coverage.ts"
import { anyHandles } from "../../domain/lsp/files.ts"
import { loadIsSource } from "../../domain/lsp/source-code.ts"
import { isWordAt } from "../../domain/symbols/name.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { Occurrence } from "../../services/search.ts"
import type { Mention, Reference } from "../../services/symbols.ts"
import type { Lookup } from "./lookup.ts"
import { isInProject, keyOf } from "./places.ts"
import { possibleRelatives } from "./relatives.ts"

/** Takes the lines that a search found, and leaves out what the servers have explained. */
export const unexplainedMentions = (
  lookup: Lookup,
  lines: ReadonlyArray<Occurrence>,
): Effect.Effect<ReadonlyArray<Mention>> =>
  Effect.gen(function* () {
    const { request, name, findings } = lookup
    const searched = new Set(lines.map(({ path }) => path))
    // The search passes over ignored files. In a monorepo, packages import each other through such build output.
    const isBuildOutput = ({ path, text, column }: Reference): boolean =>
      isWordAt(text, name, column - 1) && !searched.has(path) && isInProject(request, path)
    const relatives = yield* possibleRelatives(request, findings)
    const mayBeLinked = (definition: Reference): boolean =>
      isBuildOutput(definition) || relatives.has(keyOf(definition))

    const inOtherFiles = lines.filter(({ path }) => !findings.explainedFiles.has(path))
    const explained = [...searched].filter((path) => findings.explainedFiles.has(path))
    // One line may hold both a reference and a string, so these files are read for the columns.
    const inExplainedFiles = yield* Effect.forEach(explained, (path) =>
      lookup.placesIn(path).pipe(
        Effect.map((places) => places.filter((place) => !findings.isExplained(place, mayBeLinked))),
        Effect.orElseSucceed(() => lines.filter((line) => line.path === path)),
      ),
    )
    return [...inOtherFiles, ...inExplainedFiles.flat()]
  })

/** Code that no server handles is named first, as it is the likeliest to break. */
const RANK = { unhandledCode: 0, handledCode: 1, otherText: 2 }

/** With more lines than this, each file is named once, so that no file is left out for lack of room. */
const LISTED_LINES = 60

const ADVICE = "check whether it means this symbol there. grep shows every place"

export const coverageOf = (
  request: LspRequest,
  mentions: ReadonlyArray<Mention>,
  { advice = ADVICE, listedLines = LISTED_LINES }: { advice?: string; listedLines?: number } = {},
): Effect.Effect<Coverage> =>
  Effect.gen(function* () {
    if (mentions.length === 0) return complete
    const isSource = yield* loadIsSource
    const rankOf = (path: string): number => {
      if (anyHandles(request.servers, path)) return RANK.handledCode
      return isSource(path) ? RANK.unhandledCode : RANK.otherText
    }
    const linesByFile = new Map<string, Set<number>>()
    for (const { path, line } of mentions) {
      linesByFile.set(path, (linesByFile.get(path) ?? new Set<number>()).add(line))
    }

    const files = [...linesByFile].map(([path, lines]) => ({ path, lines: [...lines], rank: rankOf(path) }))
    files.sort((a, b) => a.rank - b.rank || (a.path < b.path ? -1 : 1))
    const listsLines = files.reduce((sum, { lines }) => sum + lines.length, 0) <= listedLines
    const places = files.flatMap(({ path, lines }): ReadonlyArray<GapPlace> => {
      if (!listsLines && lines.length > 1) return [{ path }]
      return lines.sort((a, b) => a - b).map((line) => ({ path, line }))
    })
    return { gaps: [{ cause: "holds the name", count: files.length, places, detail: advice }], warnings: [] }
  })
