/** The files that a change may have broken. The protocol cannot list a file's importers, so any source may be one. */
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import { isComplete } from "../../domain/coverage/coverage.ts"
import { extensionsOf, handles } from "../../domain/lsp/files.ts"
import { isWithin } from "../../domain/path/within.ts"
import type { Session } from "../../services/lsp-session.ts"
import { Search, type SearchError } from "../../services/search.ts"
import { limits } from "./limits.ts"
import { projectFiles } from "./project-files.ts"

interface Importers {
  readonly paths: ReadonlyArray<string>
  /** No other file can import what was changed. */
  readonly isComplete: boolean
}

/** In a small project, all of the server's other files. In a large one, the likeliest few. */
export const possibleImporters = Effect.fnUntraced(function* (
  session: Session,
  workdir: string,
  changed: ReadonlyArray<string>,
): Effect.fn.Return<Importers, SearchError, Search> {
  const { server, traits } = session
  const extensions = [...extensionsOf(server), ...traits.foreignImporters]
  const { found, coverage } = yield* projectFiles(workdir)
  const own = new Set(changed)
  const all = found.filter((path) => !own.has(path) && handles({ extensions }, path))
  const others = all.filter((path) => handles(server, path))
  if (others.length <= limits.importers) {
    const isInWorkspace = changed.every((path) => isWithin(workdir, path))
    return { paths: others, isComplete: isInWorkspace && isComplete(coverage) && others.length === all.length }
  }

  // Those that name a changed file come first, then its neighbours, which in some languages need no import.
  const search = yield* Search
  const names = [...new Set(changed.map((path) => traits.importName(path)))].slice(0, limits.searchedNames)
  const sources = { path: workdir, extensions: extensionsOf(server) }
  const hits = yield* Effect.forEach(names, (name) => search.occurrences(name, sources))
  const naming = new Set(hits.flatMap(({ found }) => found).map(({ path }) => path))
  const folders = new Set(changed.map(dirname))
  const likely = [...others.filter((path) => naming.has(path)), ...others.filter((path) => folders.has(dirname(path)))]
  return { paths: [...new Set(likely)].slice(0, limits.importers), isComplete: false }
})
