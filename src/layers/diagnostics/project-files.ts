/** Lists the files of a project. */
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { type Covered, Search, type SearchError } from "../../services/search.ts"

/** A folder with one of these was filled by a tool: a Python environment, or a cache such as Cargo's `target`. */
const GENERATED_MARKERS = ["pyvenv.cfg", "CACHEDIR.TAG"]

/** The files that a search lists in a folder, without those of the generated folders below it, ignored or not. */
export const projectFiles = Effect.fnUntraced(function* (
  folder: string,
): Effect.fn.Return<Covered<string>, SearchError, Search> {
  const { found, coverage } = yield* (yield* Search).files({ path: folder })
  const marked = found.filter((path) => GENERATED_MARKERS.includes(basename(path))).map(dirname)
  const prefixes = marked.filter((generated) => generated !== folder).map((generated) => join(generated, "/"))
  return { found: found.filter((path) => !prefixes.some((prefix) => path.startsWith(prefix))), coverage }
})
