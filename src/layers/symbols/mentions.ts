/** The places that hold a name although no server has explained them. Any of them may be a use of the symbol. */
import * as Effect from "effect/Effect"
import { type Coverage, complete } from "../../domain/coverage/coverage.ts"
import { isWithin } from "../../domain/path/within.ts"
import { type Mention, mentionCoverage } from "../../domain/symbols/mentions.ts"
import { standsAt } from "../../domain/symbols/name.ts"
import type { Occurrence } from "../../services/search.ts"
import type { Reference } from "../../services/symbols.ts"
import { handles } from "../lsp/catalog.ts"
import type { Job } from "../lsp/sites.ts"
import { loadIsSource } from "../lsp/source-files.ts"
import { isInstalled, keyOf } from "./asking.ts"
import { isExplained } from "./findings.ts"
import { type Lookup, placesIn } from "./lookup.ts"
import { possibleRelatives } from "./relatives.ts"

export const isHandled = ({ servers }: Job, path: string): boolean => servers.some((server) => handles(server, path))

/** Takes the lines that a search found, and leaves out what the servers have explained. */
export const unexplainedMentions = (
  lookup: Lookup,
  lines: ReadonlyArray<Occurrence>,
): Effect.Effect<ReadonlyArray<Mention>> =>
  Effect.gen(function* () {
    const { job, name, findings } = lookup
    const searched = new Set(lines.map(({ path }) => path))
    // The search passes over ignored files. In a monorepo, packages import each other through such build output.
    const isBuildOutput = ({ path, text, column }: Reference): boolean =>
      standsAt(text, name, column - 1) && !searched.has(path) && isWithin(job.workdir, path) && !isInstalled(job, path)
    const relatives = yield* possibleRelatives(job, findings)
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

export const coverageOf = (job: Job, mentions: ReadonlyArray<Mention>): Effect.Effect<Coverage> =>
  Effect.gen(function* () {
    if (mentions.length === 0) return complete
    const isSource = yield* loadIsSource
    return mentionCoverage(mentions, (path) => {
      if (isHandled(job, path)) return RANK.handledCode
      return isSource(path) ? RANK.unhandledCode : RANK.otherText
    })
  })
