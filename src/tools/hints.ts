/** What clients are told about each tool, beyond its declaration. */
import { withHints } from "../mcp/hints.ts"
import type { Tool } from "../mcp/tool.ts"

const OPEN_WORLD: ReadonlySet<string> = new Set(["bash", "job_input", "download", "fetch", "web_fetch"])

/** Claude Code has each of these itself, and would use its own while ours waited to be searched for. */
const ALWAYS_LOADED: ReadonlySet<string> = new Set(["bash", "job_output", "view", "write", "edit", "glob", "grep"])

export const hinted = <R>(tool: Tool<R>): Tool<R> => {
  const { name } = tool.listing
  return withHints(tool, { openWorld: OPEN_WORLD.has(name), alwaysLoad: ALWAYS_LOADED.has(name) })
}
