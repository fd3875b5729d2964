/** Where servers are found, and what is said of one that is missing. */
import { chmodSync, mkdirSync, symlinkSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { expect, it } from "vitest"
import { sandbox } from "../support/server.ts"
import { sidecar } from "../support/sidecar.ts"

/** A PATH with Node and these scripts alone. */
const bareEnv = (scripts: Record<string, string> = {}) => {
  const { root, at } = sandbox(scripts)
  for (const name of Object.keys(scripts)) chmodSync(at(name), 0o755)
  symlinkSync(process.execPath, at("node"))
  return { PATH: root }
}

const withOwnTsc = async (program: string, settings = {}) => {
  const files = { "app/a.ts": "export const n: string = 1\n" }
  const s = await sidecar({ files, settings: { env: bareEnv(), ...settings } })
  mkdirSync(dirname(s.at(program)), { recursive: true })
  symlinkSync(resolve("node_modules/.bin/tsc"), s.at(program))
  return s
}

it.each([
  ["node_modules/.bin/tsc", "app/a.ts"],
  ["app/.venv/bin/tsc", "app/a.ts"],
  ["app/node_modules/.bin/tsc", "."],
])("finds %s for %s", async (program, file_path) => {
  const s = await withOwnTsc(program)
  expect(await s.ok("lsp_diagnostics", { file_path })).toContain("not assignable")
  expect(await s.ok("lsp_restart", { name: "typescript" })).toContain("typescript")
})

it("runs none of the project's programs when read-only", async () => {
  const s = await withOwnTsc("node_modules/.bin/tsc", { readOnly: true })
  expect(await s.fails("lsp_diagnostics", { file_path: "app/a.ts" })).toContain("read-only")
})

it.each([
  ["a.rs", "rustup component add"],
  ["a.py", "npm install --global pyright"],
  ["A.java", "jdtls"],
])("says in one line how to install the server for %s", async (file_path, hint) => {
  const launcher = "#!/bin/sh\necho 'error: Unknown binary\nStack backtrace:' >&2; exit 1\n"
  const s = await sidecar({ files: { [file_path]: "" }, settings: { env: bareEnv({ "rust-analyzer": launcher }) } })
  const text = await s.fails("lsp_diagnostics", { file_path })
  expect([text, text.includes("\n")]).toEqual([expect.stringContaining(hint), false])
})
