// Bundles the executable and its workers into dist/bin. Code behind a dynamic import becomes a chunk of its own.
import { readdirSync, readFileSync, rmSync } from "node:fs"
import { build } from "esbuild"

const { version } = JSON.parse(readFileSync("package.json", "utf8"))
const workers = readdirSync("src/workers")
  .filter((file) => file.endsWith(".ts"))
  .map((file) => ({ in: `src/workers/${file}`, out: file.replace(/\.ts$/, "") }))

rmSync("dist", { recursive: true, force: true })
await build({
  entryPoints: [{ in: "src/main.ts", out: "bezalel" }, ...workers],
  outdir: "dist/bin",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  // Names stay, so that stack traces and profiles can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  mainFields: ["module", "main"],
  // These find a program or a native module beside their own files.
  external: ["@vscode/ripgrep", "@lydell/node-pty"],
  // The SDK's Node build loads Ajv, for a kind of validation that this server never asks of it.
  alias: { "@modelcontextprotocol/server/_shims": "./node_modules/@modelcontextprotocol/server/dist/shimsBrowser.mjs" },
  define: { BUILD_VERSION: JSON.stringify(process.env.BEZALEL_BUILD_VERSION ?? version) },
  // Bundled CommonJS packages call require().
  banner: { js: 'import{createRequire as __require__}from"node:module";const require=__require__(import.meta.url);' },
  logLevel: "warning",
})
