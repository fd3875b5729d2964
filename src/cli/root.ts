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
    {
      name: "setup",
      description: "Print how to set up a client, such as claude-code, codex or opencode. Without CLIENT, list them.",
      operands: ["[CLIENT]"],
      flags: {
        url: Param.string("The sidecar or plane (default: http://127.0.0.1:8080/mcp)"),
        "token-variable": Param.string(
          "The client's variable for the token, or empty for none (default: BEZALEL_AUTH_TOKEN)",
        ),
        stdio: Param.boolean("Have the client start the server"),
      },
      run: lazily(async () => (await import("./setup.ts")).setup),
    },
    memoryCommand,
    planeCommand,
    {
      name: "end-jobs",
      description: "Internal: ends the commands of a stdio server that was killed.",
      operands: ["TREES"],
      run: lazily(async () => (await import("./end-jobs.ts")).endJobs),
    },
  ],
}
