/** The command tree. Each program is loaded only when it runs. */
import * as Param from "../domain/schema/param.ts"
import { memoryCommand } from "../memory/cli/commands.ts"
import { planeCommand } from "../plane/cli/commands.ts"
import { type CommandSpec, lazily } from "./command.ts"
import { sidecarFlags, tokenFlags } from "./sidecar-settings.ts"
import { configFlag } from "./sources.ts"

const flags = { ...configFlag, ...sidecarFlags }

export const root: CommandSpec = {
  name: "bezalel",
  description: "An MCP server that gives an AI agent a shell, files, search, the web and language servers.",
  flags,
  run: lazily(async () => (await import("./serve.ts")).serve),
  subcommands: [
    {
      name: "doctor",
      description: "Show the settings in force, where each came from, and the shell and language servers found.",
      flags,
      run: lazily(async () => (await import("./doctor.ts")).doctor),
    },
    {
      name: "call",
      description: "Call a tool of a running server. With - for JSON, the arguments come from standard input.",
      operands: ["TOOL", "[JSON]"],
      flags: {
        ...configFlag,
        url: Param.string("The server (default: the one that these settings would start)"),
        host: Param.string("The server's host"),
        port: flags.port,
        ...tokenFlags,
        "idempotency-key": Param.string("Makes the call safe to repeat"),
      },
      run: lazily(async () => (await import("./call.ts")).call),
    },
    memoryCommand,
    planeCommand,
  ],
}
