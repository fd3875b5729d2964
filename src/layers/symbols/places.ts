/** Places in files: from and to the protocol's form, their order, and their keys in maps. */
import type * as Lsp from "vscode-languageserver-protocol"
import { pathOf } from "../../domain/lsp/files.ts"
import { isWithin } from "../../domain/path/within.ts"
import type { LspRequest } from "../../services/lsp.ts"
import type { Place } from "../../services/symbols.ts"

export type Locations = Lsp.Location | ReadonlyArray<Lsp.Location | Lsp.LocationLink> | null

/** Some servers count the byte order mark of a file that they read themselves, as one unit or as three. */
export const BOM_WIDTHS: ReadonlyArray<number> = [0, 1, 3]

const INSTALLED = /\/(node_modules|root-packages|dist-packages|pkg\/mod)\//

/** Whether the file is in the workspace, and in no installed package. */
export const isInProject = ({ workdir }: LspRequest, path: string): boolean =>
  isWithin(workdir, path) && !INSTALLED.test(path.slice(workdir.length))

export const keyOf = ({ path, line, column }: Place): string => `${path}:${line}:${column}`
export const positionOf = ({ line, column }: Place): Lsp.Position => ({ line: line - 1, character: column - 1 })
export const byPlace = (a: Place, b: Place): number => {
  if (a.path !== b.path) return a.path < b.path ? -1 : 1
  return a.line - b.line || a.column - b.column
}

export const placesOf = (locations: Locations): ReadonlyArray<Place> =>
  [locations ?? []].flat().flatMap((location) => {
    const [uri, { start }] =
      "uri" in location ? [location.uri, location.range] : [location.targetUri, location.targetSelectionRange]
    const path = pathOf(uri)
    return path ? [{ path, line: start.line + 1, column: start.character + 1 }] : []
  })
