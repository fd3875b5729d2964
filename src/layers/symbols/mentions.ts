/** The places that hold a name although no server has explained them. Any of them may be a use of the symbol. */
import * as Effect from "effect/Effect"
import { type Coverage, complete } from "../../domain/coverage/coverage.ts"
import { anyHandles } from "../../domain/lsp/files.ts"
import { loadIsSource } from "../../domain/lsp/source-code.ts"
import { type Mention, mentionCoverage } from "../../domain/symbols/mentions.ts"
import { isWordAt } from "../../domain/symbols/name.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { Occurrence } from "../../services/search.ts"
import type { Reference } from "../../services/symbols.ts"
import { isExplained } from "./findings.ts"
import { type Lookup, placesIn } from "./lookup.ts"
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
      placesIn(lookup, path).pipe(
        Effect.map((places) => places.filter((place) => !isExplained(findings, place, mayBeLinked))),
        Effect.orElseSucceed(() => lines.filter((line) => line.path === path)),
      ),
    )
    return [...inOtherFiles, ...inExplainedFiles.flat()]
  })

/** Code that no server handles is named first, as it is the likeliest to break. */
const RANK = { unhandledCode: 0, handledCode: 1, otherText: 2 }

export const coverageOf = (request: LspRequest, mentions: ReadonlyArray<Mention>): Effect.Effect<Coverage> =>
  Effect.gen(function* () {
    if (mentions.length === 0) return complete
    const isSource = yield* loadIsSource
    return mentionCoverage(mentions, (path) => {
      if (anyHandles(request.servers, path)) return RANK.handledCode
      return isSource(path) ? RANK.unhandledCode : RANK.otherText
    })
  })
