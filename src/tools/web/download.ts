import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import * as Param from "../../domain/schema/param.ts"
import { describeUrl, withoutCredentials } from "../../domain/web/url.ts"
import { defineTool } from "../../mcp/tool.ts"
import { Call } from "../../services/call.ts"
import { Workspace } from "../../services/files.ts"
import { Pages } from "../../services/web.ts"
import { wasRedirected } from "./notes.ts"
import { DOWNLOAD_TIMEOUT, MAX_TIMEOUT, parseUrl, within } from "./request.ts"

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
    const [pages, workspace, call] = yield* Effect.all([Pages, Workspace, Call])
    const url = yield* parseUrl(args.url)
    const path = workspace.resolve(args.file_path)

    const { bytes, reached } = yield* Effect.gen(function* () {
      const { body, length, url: reached } = yield* pages.open(url, { saveAs: path })
      let done = 0
      const reported = Stream.tap(body, (chunk) => {
        done += chunk.length
        return call.report({ message: `Downloaded ${done} bytes`, done, total: length })
      })
      const { bytes } = yield* workspace.receive(args.file_path, reported)
      return { bytes, reached }
    }).pipe(Effect.scoped, within(url, args.timeout || DOWNLOAD_TIMEOUT))

    const shown = url.username || url.password ? withoutCredentials(url).href : args.url
    // Downloads often end at a signed link, so the query is left out.
    const note = wasRedirected(url, reached) ? `\n[Redirected to ${describeUrl(reached)}]` : ""
    return `Downloaded ${shown} to ${workspace.display(path)} (${bytes} bytes)${note}`
  }),
})
