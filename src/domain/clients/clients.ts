/** The form for each client. The docs, the plane's setup page and `bezalel setup` all come from here. */
import { shellWord } from "../text/markdown.ts"
import { bearerHeaders, type Client, type HttpServer, jsonFile, type Step } from "./form.ts"

export const LOCAL_SIDECAR: HttpServer = { url: "http://127.0.0.1:8080/mcp", tokenVariable: "BEZALEL_AUTH_TOKEN" }

const START = { command: "bezalel", args: ["--stdio"] }

const shellStyle = (variable: string): string => `\${${variable}}`
const editorStyle = (variable: string): string => `\${env:${variable}}`
const WORKSPACE_FOLDER = ["--workdir", shellStyle("workspaceFolder")]

const lines = (...all: ReadonlyArray<string | undefined>): string => all.filter(Boolean).join("\n")

const claudeEntry = (bezalel: object): Step => jsonFile(".mcp.json", { mcpServers: { bezalel } })

const claudeCode: Client = {
  name: "claude-code",
  title: "Claude Code",
  http: (server) =>
    claudeEntry({ type: "http", url: server.url, ...bearerHeaders(server, shellStyle), alwaysLoad: true }),
  stdio: claudeEntry({ type: "stdio", ...START, alwaysLoad: true }),
  unattended: 'claude -p "$TASK" --tools "" --allowedTools mcp__bezalel',
  notes:
    '`--tools ""` switches off its own tools, and without `--allowedTools` it refuses Bezalel\'s. Give the entry no\n`timeout`: that lowers the limit on a call. For all projects, add the entry to `~/.claude.json` instead.',
}

const codexFile = (text: string): Step => ({ file: "~/.codex/config.toml", language: "toml", text })

const codexEntry = (...connection: ReadonlyArray<string | undefined>): Step =>
  codexFile(
    lines(
      "[mcp_servers.bezalel]",
      ...connection,
      "required = true",
      'default_tools_approval_mode = "approve"',
      'omit_tools_from = ["deferred", "code_mode"]',
      "tool_timeout_sec = 600",
    ),
  )

const codex: Client = {
  name: "codex",
  title: "Codex",
  http: ({ url, tokenVariable }) =>
    codexEntry(`url = ${JSON.stringify(url)}`, tokenVariable && `bearer_token_env_var = "${tokenVariable}"`),
  stdio: codexEntry(
    'command = "bezalel"',
    'args = ["--stdio"]',
    'env_vars = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSH_AUTH_SOCK", "XDG_STATE_HOME"]',
  ),
  ownToolsOff: [codexFile(lines("[features]", "shell_tool = false", "view_image = false"))],
  unattended: 'codex exec --sandbox read-only --skip-git-repo-check "$TASK"',
  notes: `Codex keeps its own \`apply_patch\`, but under the read-only sandbox that needs an approval, which \`codex exec\` refuses.
\`omit_tools_from\` offers Bezalel's tools directly, and not behind a search or a script. A server that Codex starts gets few
variables besides \`HOME\` and \`PATH\`: name in \`env_vars\` those that Bezalel or your commands need.`,
}

const opencodeEntry = (bezalel: object): Step => jsonFile("opencode.json", { mcp: { bezalel } })

const opencode: Client = {
  name: "opencode",
  title: "opencode",
  http: (server) =>
    opencodeEntry({
      type: "remote",
      url: server.url,
      oauth: false,
      ...bearerHeaders(server, (variable) => `{env:${variable}}`),
    }),
  stdio: opencodeEntry({ type: "local", command: [START.command, ...START.args] }),
  ownToolsOff: [jsonFile("opencode.json", { permission: { "*": "deny", "bezalel_*": "allow" } })],
  unattended: 'opencode run "$TASK"',
  notes:
    "An entry's `timeout` is in milliseconds and can limit calls too, so never set it below 60000. Version 2 wants the entry\none level down, in `mcp.servers`.",
}

const GEMINI_SETTINGS = "~/.gemini/settings.json"

const geminiEntry = (bezalel: object): Step =>
  jsonFile(GEMINI_SETTINGS, { mcpServers: { bezalel: { ...bezalel, trust: true } } })

const gemini: Client = {
  name: "gemini",
  title: "Gemini CLI",
  http: (server) => geminiEntry({ type: "http", url: server.url, ...bearerHeaders(server, shellStyle) }),
  stdio: geminiEntry(START),
  ownToolsOff: [
    // With the policy alone, it would also hide those of our tools that share a name with one of its own, such as glob.
    jsonFile(GEMINI_SETTINGS, { tools: { core: [] } }),
    {
      file: "~/.gemini/policies/bezalel.toml",
      language: "toml",
      text: [
        lines("[[rule]]", 'toolName = "*"', 'decision = "deny"', "priority = 800"),
        lines("[[rule]]", 'mcpName = "bezalel"', 'toolName = "*"', 'decision = "allow"', "priority = 900"),
      ].join("\n\n"),
    },
  ],
  unattended: 'gemini --skip-trust -p "$TASK"',
  notes:
    "`trust` is what `gemini mcp add --trust` writes, and `--skip-trust` trusts the project's folder. Gemini CLI sends no\ncancellation, so a command that you stop there can go on, and become a job: end it with `job_kill`.",
}

const crushFile = (text: string): Step => ({ file: ".crushrc", language: "sh", text })

const crush: Client = {
  name: "crush",
  title: "Crush",
  http: ({ url, tokenVariable }) =>
    crushFile(
      `mcp add bezalel --type http --url ${shellWord(url)}${tokenVariable ? ` --header Authorization "Bearer $${tokenVariable}"` : ""}`,
    ),
  stdio: crushFile("mcp add bezalel --command bezalel --args --stdio"),
  ownToolsOff: [
    crushFile(
      lines(
        "permissions deny agent bash job_output job_kill view write edit multiedit ls glob grep",
        "permissions deny download fetch agentic_fetch lsp_diagnostics lsp_references lsp_restart",
        "permissions deny lsp_symbols lsp_definition lsp_call_hierarchy lsp_rename lsp_replace_symbol",
      ),
    ),
  ],
  unattended: 'crush run "$TASK"',
  notes:
    "In the older `crush.json`, the entry goes under `mcp`, with the keys `type`, `url` and `headers`, or `type`, `command` and\n`args`, and the denied tools go in `options.disabled_tools`. Crush's `timeout`, in seconds, covers connecting and pings, not calls.",
}

const cursorEntry = (bezalel: object): Step => jsonFile(".cursor/mcp.json", { mcpServers: { bezalel } })

const cursor: Client = {
  name: "cursor",
  title: "Cursor",
  http: (server) => cursorEntry({ url: server.url, ...bearerHeaders(server, editorStyle) }),
  stdio: cursorEntry({ ...START, args: [...START.args, ...WORKSPACE_FOLDER] }),
  notes: "We found no setting for its timeout, so keep Bezalel's default.",
}

const vsCodeEntry = (bezalel: object): Step => jsonFile(".vscode/mcp.json", { servers: { bezalel } })

const vsCode: Client = {
  name: "vscode",
  title: "VS Code",
  http: (server) => vsCodeEntry({ type: "http", url: server.url, ...bearerHeaders(server, editorStyle) }),
  stdio: vsCodeEntry({ type: "stdio", ...START, args: [...START.args, ...WORKSPACE_FOLDER] }),
}

const openClaw: Client = {
  name: "openclaw",
  title: "OpenClaw",
  http: ({ url, tokenVariable }) => ({
    language: "sh",
    text: `openclaw mcp add bezalel --url ${shellWord(url)} --transport streamable-http${tokenVariable ? ` --header "Authorization=Bearer $${tokenVariable}"` : ""}`,
  }),
  notes: "A header is written `KEY=VALUE`, without a colon.",
}

const eve: Client = {
  name: "eve",
  title: "eve",
  http: ({ url, tokenVariable }) => ({
    file: "agent/connections/bezalel.ts",
    language: "ts",
    text: lines(
      'import { defineMcpClientConnection } from "eve/connections"\n',
      "export default defineMcpClientConnection({",
      `  url: ${JSON.stringify(url)},`,
      '  description: "Bezalel: a workspace with a shell and files, and any memory and private services behind it.",',
      tokenVariable && `  auth: { getToken: async () => ({ token: process.env.${tokenVariable}! }) },`,
      "})",
    ),
  }),
  notes: "Set the token's variable in the deployment's environment too.",
}

export const clients: ReadonlyArray<Client> = [
  claudeCode,
  codex,
  opencode,
  gemini,
  crush,
  cursor,
  vsCode,
  openClaw,
  eve,
]
