import * as Effect from "effect/Effect"
import { head } from "../../domain/text/clip.ts"
import type { Format } from "../../domain/web/media.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Scratch } from "../../services/scratch.ts"
import { parameters, readPage } from "./page.ts"

const PREVIEW = 2000
const EXTENSIONS: Readonly<Record<Format, string>> = { markdown: "md", text: "txt", html: "html" }

export const webFetch = defineTool({
  name: "web_fetch",
  description:
    "Like fetch, but a long result is saved to a temporary file, and you get its start and path. Use it for large pages, then grep or view the file.",
  access: "read",
  parameters,
  handler: Effect.fn("web_fetch")(function* (args) {
    const { page, rest, notes, room, whole } = yield* readPage(args)
    if (whole !== undefined) return whole
    const path = yield* (yield* Scratch).save(`page.${EXTENSIONS[page.format]}`, rest)
    const notice = `${notes}\n\nContent too large to return inline (${rest.length} characters), so it is truncated here: use grep or view on the file. Saved to ${path}`
    return head(rest, Math.min(PREVIEW, room - notice.length)) + notice
  }),
})
