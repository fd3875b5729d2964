/** Explains a search that failed or found nothing because of how it was written. */
import { relative } from "node:path"
import * as Effect from "effect/Effect"
import { Budget } from "../../domain/budget/budget.ts"
import { excerpt } from "../../domain/text/clip.ts"
import { InvalidArguments } from "../../mcp/tool.ts"
import { Workspace } from "../../services/files.ts"
import { type Area, type GrepQuery, type Page, type Paging, Search, type SearchError } from "../../services/search.ts"

const QUOTED_CHARS = 100

const FIRST_HIT: Paging = { offset: 0, limit: 1, budget: Budget.unlimited }

const findsAny = (search: Effect.Effect<Page, SearchError>): Effect.Effect<boolean> =>
  Effect.match(search, { onSuccess: ({ hits }) => hits.length > 0, onFailure: () => false })

const quoted = (text: string): string => JSON.stringify(excerpt(text, QUOTED_CHARS))

/** Rewords the failure for a `path` that is a glob or a list. `tool` is the one to give the glob to. */
export const explainPath =
  (path: string | undefined, tool: "glob" | "grep") =>
  <A, R>(search: Effect.Effect<A, SearchError, R>): Effect.Effect<A, SearchError | InvalidArguments, R> =>
    Effect.mapError(search, (error) => {
      if (error._tag !== "Unsearchable" || path === undefined || !/[*?{ ,]/.test(path)) return error
      const [, folder, glob] = /^(?:([^*?{]*)\/)?([^/]*[*?{].*)$/s.exec(path) ?? []
      const advice = glob
        ? `path is never a glob: call ${tool} with path=${quoted(folder ?? ".")} and ${tool === "grep" ? "include" : "pattern"}=${quoted(glob)}.`
        : "path is one file or folder: for several, give their parent."
      return new InvalidArguments({ problem: `cannot access path ${error.path}: ${error.reason}. ${advice}` })
    })

/** What else the caller may have meant by a glob, for a search in `folder` of the workspace. */
const otherReadings = (glob: string, folder: string): ReadonlyArray<string> => {
  if (/^[!/]|^\.\./.test(glob)) return []
  const bare = !/[*?[{]/.test(glob)
  return [
    !glob.includes("{") && /[,| ]/.test(glob) && `{${glob.split(/[,| ]+/).join(",")}}`,
    folder !== "" && glob.startsWith(`${folder}/`) && glob.slice(folder.length + 1),
    /^(?!\*\*|\.\/).*\/./.test(glob) && `**/${glob}`,
    /^\.?\w+$/.test(glob) && `*.${glob.replace(".", "")}`,
    bare && !glob.endsWith("/") && `**/${glob}/**`,
  ].filter((reading) => reading !== false)
}

/** A note, if the glob selects no file and another reading of it does. */
export const globAdvice = Effect.fnUntraced(function* (parameter: string, glob: string | undefined, area: Area) {
  if (glob === undefined) return ""
  const search = yield* Search
  const readings = otherReadings(glob, relative((yield* Workspace).root, area.path))
  const selectsAny = (pattern: string): Effect.Effect<boolean> => findsAny(search.glob(pattern, area, FIRST_HIT))
  if (readings.length === 0 || (parameter === "include" && (yield* selectsAny(glob)))) return ""
  for (const reading of readings) {
    if (yield* selectsAny(reading)) return `\n[${parameter} selects no file, but ${quoted(reading)} does]`
  }
  return ""
})

/** Ripgrep puts a pattern in a group, so it accepts `a) b(c`. JavaScript's parser sees what is wrong with that. */
const closesUnopenedGroup = (pattern: string): boolean => {
  try {
    new RegExp(pattern)
    return false
  } catch (error) {
    return (error as Error).message.endsWith("Unmatched ')'")
  }
}

/** A note for a regular expression that found nothing, if it seems to be written in another syntax. */
export const patternAdvice = Effect.fnUntraced(function* (query: GrepQuery) {
  if (query.literal) return ""
  // In grep's basic syntax this is an operator.
  if (/(?<!\\)\\\|/.test(query.pattern)) return "\n[\\| matches a bar here: for alternatives, write a|b]"
  if (!closesUnopenedGroup(query.pattern)) return ""
  const occurs = yield* findsAny((yield* Search).grep({ ...query, literal: true, filesOnly: true }, FIRST_HIT))
  return occurs ? "\n[The pattern occurs as plain text: set literal_text]" : ""
})
