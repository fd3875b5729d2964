import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { sidecarLayer, sidecarSettings } from "../../src/layers/sidecar.ts"
import { type HttpOptions, serveHttp } from "../../src/mcp/serve-http.ts"
import type { Files } from "../../src/platform/temp-folder.ts"
import { sidecarGauges } from "../../src/tools/gauges.ts"
import { sidecarIdentity, sidecarToolbox } from "../../src/tools/index.ts"
import { untilTestEnds } from "./scope.ts"
import { client, sandbox } from "./server.ts"

/** Like `startServer`, but in this process, which is far cheaper. Use it unless the process itself is the subject. */
export const embedServer = async ({ files, ...http }: Partial<HttpOptions> & { files?: Files } = {}) => {
  const box = sandbox(files)
  const { port } = await untilTestEnds(
    Effect.gen(function* () {
      const services = yield* Layer.build(sidecarLayer(sidecarSettings({ workdir: box.dir, env: box.env })))
      const toolbox = yield* Effect.provide(sidecarToolbox, services)
      const gauges = Effect.provide(sidecarGauges, services)
      return yield* serveHttp(sidecarIdentity(box.dir), toolbox, { host: "127.0.0.1", port: 0, gauges, ...http })
    }),
  )
  const base = `http://127.0.0.1:${port}`
  return { ...box, ...client(`${base}/mcp`, http.token), base, url: `${base}/mcp` }
}
