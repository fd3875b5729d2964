import * as Effect from "effect/Effect"
import { wordIndexes } from "../../domain/symbols/name.ts"
import * as Param from "../../mcp/param.ts"
import { defineTool, type ToolFailure } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { LspPool } from "../../services/lsp-pool.ts"
import { type RenamePlan, RenameRefused } from "../../services/lsp-symbols.ts"
import { type Change, type Entry, Workspace } from "../../services/workspace.ts"
import { ancestors } from "../../text/ancestors.ts"
import { excerpt, plural } from "../../text/clip.ts"
import { masked, syntaxOf } from "../../text/syntax.ts"
import { changeFiles, versionLine } from "../files/change.ts"
import { listing } from "../files/patch-plan.ts"
import { NAME_CHARS, notes } from "./report.ts"
import { afresh, revise } from "./revise.ts"
import { notFound, resolveSymbol, symbolParameters } from "./symbol.ts"

const NAMED = 5

const some = (names: ReadonlyArray<string>): string =>
  names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ", …" : "")

const commit = (
  { files, moves, vacated, kept, textual }: RenamePlan,
  name: string,
  newName: string,
): Effect.Effect<string, ToolFailure, Workspace | Call | LspPool> =>
  Effect.gen(function* () {
    const { display } = yield* Workspace
    const { room } = yield* Call
    const ends = [...moves.flatMap(({ from, to }) => [from, to]), ...vacated].map((path) => ({
      path: display(path),
      itself: true,
    }))
    return yield* changeFiles([...files.map(({ path }) => ({ path: display(path) })), ...ends], (entries) =>
      Effect.gen(function* () {
        const changes: Array<Change> = []
        const reports: Array<string> = []
        const written = new Set<Entry>()
        const crowded: Array<string> = []
        let count = 0
        for (const [index, { path, text, edits }] of files.entries()) {
          const entry = entries[index] as Entry
          // A file and a link to it are one entry.
          if (written.has(entry)) continue
          written.add(entry)
          const { content } = yield* revise(entry, text, edits)
          changes.push({ _tag: "Write", entry, content })
          reports.push(`Updated ${entry.path} (${plural(edits.length, "place")}) | ${versionLine(content)}\n`)
          count += edits.length
          if (text.includes(newName) && wordIndexes(masked(text, syntaxOf(path)), newName).length > 0)
            crowded.push(entry.path)
        }
        for (let index = files.length; index < entries.length - vacated.length; index += 2) {
          const [entry, to] = entries.slice(index, index + 2) as [Entry, Entry]
          if (to.kind !== "missing")
            return yield* new RenameRefused({ reason: `${to.path} exists. Choose another name.` })
          changes.push({ _tag: "Move", entry, to })
          reports.push(`Moved ${entry.path} to ${to.path}\n`)
        }
        const moved = new Set(
          changes.flatMap(({ _tag, entry }) => (_tag === "Move" ? [entry.real, ...ancestors(entry.real)] : [])),
        )
        for (const entry of entries.slice(entries.length - vacated.length)) {
          if ((yield* entry.descendants).every((real) => moved.has(real)))
            changes.push({ _tag: "Remove", entry, recursive: true })
        }
        const places = (list: RenamePlan["kept"]): string =>
          some(list.map(({ path, line }) => `${display(path)}:${line}`))
        const caveats = [
          kept.length > 0 &&
            `The old name remains in ${plural(kept.length, "place")}, behind an alias or in code that the server cannot follow. Check ${places(kept)}`,
          textual.length > 0 && `Renamed by text in macros or inactive code: ${places(textual)}`,
          crowded.length > 0 && `${newName} was already in use in ${some(crowded)}. Check that neither hides the other`,
        ].filter((caveat) => caveat !== false)
        return {
          changes,
          detail: (left: number) => listing(reports, left),
          summary: [
            ...notes(caveats, room),
            `Renamed ${name} to ${newName}: ${plural(count, "place")} in ${plural(written.size, "file")}.`,
          ],
        }
      }),
    )
  })

export const lspRename = defineTool({
  name: "lsp_rename",
  description:
    "Rename a symbol and its uses in every file, or in none. If several have the name, path and line pick one.",
  access: "destroy",
  parameters: {
    ...symbolParameters,
    new_name: Param.matching(
      "",
      `a name of at most ${NAME_CHARS} characters`,
      (name) => name.length <= NAME_CHARS && name.isWellFormed(),
    ),
  },
  handler: ({ new_name, ...query }) =>
    Effect.gen(function* () {
      const { display } = yield* Workspace
      const found = yield* resolveSymbol(query)
      const [symbol, second] = found.symbols
      if (second) {
        const rows = found.symbols.map(({ name, definition: { path, line } }) => `\n${display(path)}:${line} ${name}`)
        return yield* new RenameRefused({
          reason: `"${query.symbol}" is ambiguous. Pick one with path and line, or qualify the name:${rows.join("")}`,
        })
      }
      if (found.doubts.length > 0) {
        return yield* new RenameRefused({
          reason: `some uses may be missing: ${excerpt(found.doubts.join(" "), 1000)}`,
        })
      }
      if (!symbol) return yield* new RenameRefused({ reason: notFound(query, found) })
      const newName = new_name.trim()
      return yield* commit(yield* (yield* LspPool).planRename(symbol, newName), symbol.name, newName)
    }).pipe(afresh),
})
