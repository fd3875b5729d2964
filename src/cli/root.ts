/** The command tree. Each program is loaded only when it runs. */
import * as Effect from "effect/Effect"
import * as Param from "../mcp/param.ts"
import type { CommandSpec } from "./command.ts"
import { sidecarFlags } from "./sidecar-settings.ts"

const config = Param.path(
  "The config file (default: bezalel.{yaml,yml,json,toml} in ., ~/.config/bezalel, /etc/bezalel)",
)

export const root: CommandSpec = {
  name: "bezalel",
  description: "An MCP server that gives an AI agent a shell, files, search, the web and language servers.",
  flags: { config, ...sidecarFlags },
  run: (inputs) =>
    Effect.flatMap(
      Effect.promise(() => import("./serve.ts")),
      ({ serve }) => serve(inputs),
    ),
}
