// @ts-check
// Serves the sidecar's tools, and one of your own, from your own program: node embed.mjs [port]
import {
  defineTool,
  makeToolbox,
  Param,
  serveHttp,
  sidecarLayer,
  sidecarSettings,
  sidecarTools,
  Workspace,
} from "bezalel"
import { Effect, Fiber } from "effect"

const fileSize = defineTool({
  name: "file_size",
  description: "Give a file's size in bytes.",
  access: "read",
  parameters: { file_path: Param.path("The file") },
  handler: ({ file_path }) =>
    Effect.flatMap(Workspace, (workspace) => workspace.inspect(file_path, (entry) => Effect.succeed(`${entry.size}`))),
})

const settings = sidecarSettings({ maxJobs: 5 })

const program = Effect.gen(function* () {
  const toolbox = yield* makeToolbox([...sidecarTools, fileSize], settings)
  const { port } = yield* serveHttp({ name: "my-server" }, toolbox, {
    host: "127.0.0.1",
    port: Number(process.argv[2] ?? 8080),
  })
  console.log(`http://127.0.0.1:${port}/mcp`)
  yield* Effect.never
})

// Interruption answers the calls in flight, and ends jobs and language servers.
const fiber = Effect.runFork(
  program.pipe(Effect.scoped, Effect.provide(sidecarLayer(settings)), Effect.tapErrorCause(Effect.logError)),
)
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => Effect.runFork(Fiber.interrupt(fiber)))
