import * as Effect from "effect/Effect"
import { head } from "../../domain/text/clip.ts"
import { defineTool } from "../../mcp/tool.ts"
import { parameters, readPage } from "./page.ts"

export const fetch = defineTool({
  name: "fetch",
  description:
    "GET a URL. HTML becomes Markdown with tables, code and links; JSON and other text come as they are. Runs no scripts. A long result gives the offset to go on from. For binaries, use download.",
  access: "read",
  parameters,
  handler: (args) =>
    Effect.map(readPage(args), ({ page, rest, start, notes, room, whole }) => {
      if (whole !== undefined) return whole
      const total = page.text.length
      const notice = (next: number): string =>
        `${notes}\n\n[Content truncated at ${next} of ${total} characters. Continue with offset=${next}]`
      const shown = head(rest, room - notice(total).length)
      return shown + notice(start + shown.length)
    }),
})
