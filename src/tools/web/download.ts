/** The download tool: streams a response into a file of the workspace. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import * as Param from "../../domain/schema/param.ts"
import { describeUrl, withoutCredentials } from "../../domain/web/url.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { MAX_TIMEOUT, Pages } from "../../services/web.ts"
import { afterCutOffChange } from "../cut-off.ts"
import { parseUrl, wasRedirected, withTimeout } from "./request.ts"

const DOWNLOAD_TIMEOUT = 120

export const download = defineTool({
  name: "download",
  description:
    "Save a URL to a file, of any size or type. Makes parent folders, and replaces an existing file only once the download is complete. To read a page, use fetch.",
  access: "destroy",
  afterCutOff: afterCutOffChange,
  parameters: {
    url: Param.string("http or https"),
    file_path: Param.path("Where to save it"),
    timeout: Param.optional(Param.number(`Seconds (default ${DOWNLOAD_TIMEOUT}, max ${MAX_TIMEOUT})`)),
  },
  handler: Effect.fn("download")(function* (args) {
    const [pages, workspace, call] = yield* Effect.all([Pages, Workspace, Call])
    const url = yield* parseUrl(args.url)
    const path = workspace.resolve(args.file_path)
    const transfer = Effect.gen(function* () {
      const response = yield* pages.open(url, { saveAs: path })
      let done = 0
      const body = Stream.tap(response.body, (chunk) => {
        done += chunk.length
        return call.report({ message: `Downloaded ${done} bytes`, done, total: response.length })
      })
      const { bytes } = yield* workspace.receive(args.file_path, body)
      const shownUrl = url.username || url.password ? withoutCredentials(url).href : args.url
      // Downloads often end at a signed link, so the query is left out.
      const note = wasRedirected(url, response.url) ? `\n[Redirected to ${describeUrl(response.url)}]` : ""
      return `Downloaded ${shownUrl} to ${workspace.display(path)} (${bytes} bytes)${note}`
    })
    return yield* withTimeout(Effect.scoped(transfer), url, args.timeout || DOWNLOAD_TIMEOUT)
  }),
})
