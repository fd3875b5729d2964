// How each client is pointed at the scripted model. All that concerns Bezalel comes from its form, not from here.
import { type Api, anthropic, google, openai } from "./model.ts"

export interface Subject {
  name: string
  /** The name that the form's command uses, and the file behind it, under the installed node_modules. */
  program: [string, string]
  api: Api
  /** What the client puts before the name of a tool of ours. */
  prefix: string
  /** Its own tools that the form leaves on. None runs a command. */
  ownTools?: RegExp
  env: (model: string) => Record<string, string>
  files?: (model: string) => Record<string, string>
}

const platform = `linux-${process.arch}`

// The install scripts of Claude Code and opencode, which are not run, would only link to these files.
export const subjects: Subject[] = [
  {
    name: "claude-code",
    program: ["claude", `@anthropic-ai/claude-code/node_modules/@anthropic-ai/claude-code-${platform}/claude`],
    api: anthropic,
    prefix: "mcp__bezalel__",
    env: (model) => ({
      ANTHROPIC_BASE_URL: model,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      // As with its maker's own URL.
      ENABLE_TOOL_SEARCH: "true",
    }),
  },
  {
    name: "codex",
    program: ["codex", "@openai/codex/bin/codex.js"],
    api: openai,
    prefix: "mcp__bezalel.",
    // Its exec runs JavaScript that can only call the other tools.
    ownTools:
      /^(clock[._]|collaboration\.|functions\.(exec|wait|list_agent_models|\w+_user_\w+)$|apply_patch$|\w+_mcp_resource)/,
    env: () => ({ SCRIPTED_KEY: "dummy" }),
    files: (model) => ({
      "~/.codex/config.toml": `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = { name = "scripted", base_url = "${model}/v1", env_key = "SCRIPTED_KEY" }`,
    }),
  },
  {
    name: "opencode",
    program: ["opencode", `opencode-ai/node_modules/opencode-${platform}/bin/opencode`],
    api: anthropic,
    prefix: "bezalel_",
    env: () => ({ OPENCODE_DISABLE_MODELS_FETCH: "1", OPENCODE_DISABLE_AUTOUPDATE: "1", npm_config_offline: "true" }),
    files: (model) => ({
      "opencode.json": JSON.stringify({
        model: "anthropic/scripted",
        provider: { anthropic: { options: { baseURL: `${model}/v1`, apiKey: "dummy" }, models: { scripted: {} } } },
      }),
    }),
  },
  {
    name: "gemini",
    program: ["gemini", "@google/gemini-cli/bundle/gemini.js"],
    api: google,
    prefix: "mcp_bezalel_",
    env: (model) => ({ GOOGLE_GEMINI_BASE_URL: model, GEMINI_API_KEY: "dummy", GEMINI_MODEL: "gemini-2.5-pro" }),
    files: () => ({
      "~/.gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
      }),
    }),
  },
]
