/** How each client registers an MCP server with a bearer token. Each form follows that client's documentation. */
import { fence, json, shellWord } from "./markdown.ts"

export const TOKEN_VARIABLE = "BEZALEL_TOKEN"

const bearer = (reference: string): Record<string, string> => ({ Authorization: `Bearer ${reference}` })

export const clientForms = (url: string): string => `### Claude Code

${fence("sh", `claude mcp add --transport http --scope user bezalel ${shellWord(url)} --header "Authorization: Bearer $${TOKEN_VARIABLE}"`)}

### Codex

${fence("sh", `codex mcp add bezalel --url ${shellWord(url)} --bearer-token-env-var ${TOKEN_VARIABLE}`)}

### Cursor

In \`~/.cursor/mcp.json\`:

${json({ mcpServers: { bezalel: { url, headers: bearer(`\${env:${TOKEN_VARIABLE}}`) } } })}

### OpenClaw

The header is written \`KEY=VALUE\`, without a colon:

${fence("sh", `openclaw mcp add bezalel --url ${shellWord(url)} --transport streamable-http --header "Authorization=Bearer $${TOKEN_VARIABLE}"`)}

### eve

In \`agent/connections/bezalel.ts\`, with \`${TOKEN_VARIABLE}\` set in the deployment's environment too:

${fence(
  "ts",
  `import { defineMcpClientConnection } from "eve/connections"

export default defineMcpClientConnection({
  url: ${JSON.stringify(url)},
  description: "Bezalel: a workspace with a shell and files, long-term memory, and the owner's private services.",
  auth: { getToken: async () => ({ token: process.env.${TOKEN_VARIABLE}! }) },
})`,
)}

### opencode

In \`opencode.json\`. Version 2 wants the entry one level down, in \`mcp.servers\`.

${json({ mcp: { bezalel: { type: "remote", url, oauth: false, headers: bearer(`{env:${TOKEN_VARIABLE}}`) } } })}

### Crush

In the project's \`.crushrc\`:

${fence("sh", `mcp add bezalel --type http --url ${shellWord(url)} --header Authorization "Bearer $${TOKEN_VARIABLE}"`)}

In the older \`crush.json\`, the entry goes under \`mcp\`, with the keys \`type\`, \`url\` and \`headers\`.

### Gemini CLI

${fence("sh", `gemini mcp add --transport http --header "Authorization: Bearer $${TOKEN_VARIABLE}" --scope user bezalel ${shellWord(url)}`)}

### VS Code

In \`.vscode/mcp.json\`:

${json({ servers: { bezalel: { type: "http", url, headers: bearer(`\${env:${TOKEN_VARIABLE}}`) } } })}`
