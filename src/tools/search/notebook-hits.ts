/** grep searches a notebook's JSON, whose lines are not those of `view`. Each hit is told where `view` shows it. */
import * as Effect from "effect/Effect"
import type { Place } from "../../domain/notebook/locate.ts"
import { Workspace } from "../../services/files.ts"
import { isNotebookPath, Notebooks } from "../../services/notebook.ts"
import type { Hit, Page } from "../../services/search.ts"

/** The bytes of notebooks that one search reads again. */
const MAX_READ = 32 * 2 ** 20

const label = (place: Place | undefined): string =>
  place ? ` [${place.isOutput ? "output of " : ""}cell ${place.cell}, view line ${place.line}]` : ""

export const withNotebookPlaces = Effect.fnUntraced(function* (page: Page) {
  const { inspect } = yield* Workspace
  const { run } = yield* Notebooks
  const linesByPath = new Map<string, Array<number>>()
  for (const { path, line } of page.hits) {
    if (line === 0 || !isNotebookPath(path)) continue
    if (!linesByPath.has(path)) linesByPath.set(path, [])
    linesByPath.get(path)?.push(line)
  }
  if (linesByPath.size === 0) return page

  let room = MAX_READ
  const places = new Map<string, ReadonlyMap<number, Place>>()
  for (const [path, lines] of linesByPath) {
    // The hits are right without a place, so a file that cannot be read as cells is no failure.
    yield* Effect.ignore(
      inspect(path, (entry) =>
        Effect.gen(function* () {
          if (entry.size > room) return
          room -= entry.size
          places.set(path, yield* run("locate", yield* entry.read, lines))
        }),
      ),
    )
  }
  const withPlace = (hit: Hit): Hit => ({ ...hit, text: hit.text + label(places.get(hit.path)?.get(hit.line)) })
  return { ...page, hits: page.hits.map(withPlace) }
})
