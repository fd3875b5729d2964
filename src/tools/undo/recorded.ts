/** Makes a step of each call that changes the workspace. */
import * as Effect from "effect/Effect"
import { excerpt } from "../../domain/text/clip.ts"
import type { Tool, ToolOutput } from "../../mcp/tool.ts"
import { Settings } from "../../services/settings.ts"
import { Undo } from "../../services/undo.ts"

const COMMAND_TOOLS: ReadonlyArray<string> = ["bash", "job_input", "job_kill"]
const LABEL_CHARS = 60

const withNote = (output: ToolOutput, problem: string | undefined): ToolOutput => {
  if (problem === undefined) return output
  const text = `[Undo could not record all of this call: ${problem}]`
  return typeof output === "string" ? `${output}\n${text}` : [...output, { type: "text", text }]
}

export const recorded = <R>(tool: Tool<R>): Tool<R | Undo | Settings> => {
  const { name, annotations } = tool.listing
  if (annotations?.readOnlyHint) return tool
  const runsCommands = COMMAND_TOOLS.includes(name)
  return {
    ...tool,
    run: (args) =>
      Effect.flatMap(Effect.zip(Settings, Undo), ([settings, { record }]) => {
        if (!settings.undo) return tool.run(args)
        const label = typeof args.command === "string" ? `${name} \`${excerpt(args.command, LABEL_CHARS)}\`` : name
        const call = Effect.suspend(() => tool.run(args))
        return Effect.map(record({ label, runsCommands }, call), ({ result, problem }) => withNote(result, problem))
      }),
  }
}
