/** The download tool: streams a response into a file of the workspace. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import * as Param from "../../domain/schema/param.ts"
import { describeUrl, withoutCredentials } from "../../domain/web/url.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { Pages } from "../../services/web.ts"
import { wasRedirected } from "./notes.ts"
import { MAX_TIMEOUT, parseUrl, withTimeout } from "./request.ts"

const DOWNLOAD_TIMEOUT = 120

const transfer = Effect.fnUntraced(function* (url: URL, filePath: string) {
  const [pages, workspace, call] = yield* Effect.all([Pages, Workspace, Call])
  const path = workspace.resolve(filePath)
  const response = yield* pages.open(url, { saveAs: path })
  let done = 0
  const body = Stream.tap(response.body, (chunk) => {
    done += chunk.length
    return call.report({ message: `Downloaded ${done} bytes`, done, total: response.length })
  })
  const { bytes } = yield* workspace.receive(filePath, body)
  return { bytes, reached: response.url, shownPath: workspace.display(path) }
}, Effect.scoped)

export const download = defineTool({
  name: "download",
  description:
    "Save a URL to a file, of any size or type. Makes parent folders, and replaces an existing file only once the download is complete. To read a page, use fetch.",
  access: "destroy",
  parameters: {
    url: Param.string("http or https"),
    file_path: Param.path("Where to save it"),
    timeout: Param.optional(Param.number(`Seconds (default ${DOWNLOAD_TIMEOUT}, max ${MAX_TIMEOUT})`)),
  },
  handler: Effect.fn("download")(function* (args) {
    const url = yield* parseUrl(args.url)
    const timeout = args.timeout || DOWNLOAD_TIMEOUT
    const { bytes, reached, shownPath } = yield* withTimeout(transfer(url, args.file_path), url, timeout)
    const shownUrl = url.username || url.password ? withoutCredentials(url).href : args.url
    // Downloads often end at a signed link, so the query is left out.
    const note = wasRedirected(url, reached) ? `\n[Redirected to ${describeUrl(reached)}]` : ""
    return `Downloaded ${shownUrl} to ${shownPath} (${bytes} bytes)${note}`
  }),
})
