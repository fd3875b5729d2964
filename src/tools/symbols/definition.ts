import * as Effect from "effect/Effect"
import { clipMiddle, head } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { LspPool } from "../../services/lsp.ts"
import type { Described } from "../../services/symbols.ts"
import { coverageNotes } from "../lsp/report.ts"
import { notFound, several, symbolParameters, symbolQuery } from "./symbol.ts"

const SOURCE_LINES = 60
const LINE_CHARS = 300
const HOVER_CHARS = 2000

const render = ({ name, sources, hover }: Described, display: (path: string) => string, room: number): string => {
  const about = clipMiddle(hover, Math.min(HOVER_CHARS, Math.floor(room / 3)), () => " … ")
  const blocks = sources.map(({ place, first, lines }) => {
    const title = `${display(place.path)}:${place.line} ${name}`
    let left = (room - about.length) / sources.length - title.length - 50
    const shown = lines
      .slice(0, SOURCE_LINES)
      .map((line, i) => `${first + i}|${line.length > LINE_CHARS ? `${head(line, LINE_CHARS)}…` : line}`)
      .filter((line) => {
        left -= line.length + 1
        return left >= 0
      })
    const rest = shown.length < lines.length ? [`[Goes on to line ${first + lines.length - 1}: use view]`] : []
    return [title, ...shown, ...rest].join("\n")
  })
  return [...blocks, about].filter(Boolean).join("\n\n")
}

export const lspDefinition = defineTool({
  name: "lsp_definition",
  description:
    "Where a symbol is defined, with its source, type and documentation. For a library's, give a path that uses it.",
  access: "read",
  parameters: symbolParameters,
  handler: (query) =>
    Effect.gen(function* () {
      const { display } = yield* Workspace
      const { room } = yield* Call
      const found = yield* (yield* LspPool).define(yield* symbolQuery(query))
      const footer = [...several(found), ...(yield* coverageNotes(found.coverage))]
      if (found.symbols.length === 0) return [notFound(query, found), ...footer].join("\n")
      const left = room - footer.join("\n").length - 1
      const body = found.symbols.map((symbol) => render(symbol, display, left / found.symbols.length - 2)).join("\n\n")
      return [clipMiddle(body, left, () => " … "), ...footer].join("\n")
    }),
})
