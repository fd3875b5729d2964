/** What the tests with real language servers share. Most of their time goes to starting those servers. */
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { relative } from "node:path"
import { afterAll } from "vitest"
import { RustAnalyzerAdapter } from "../../src/layers/lsp/adapters/rust-analyzer.ts"
import type { SidecarSettings } from "../../src/services/settings.ts"
import { env } from "./programs.ts"
import { sidecar } from "./sidecar.ts"

/** The number of steps of a seeded test. CI sets TEST_THOROUGH. */
export const steps = (quick: number, thorough: number) => (process.env.TEST_THOROUGH ? thorough : quick)

/** rust-analyzer needs about ten seconds for the standard library, so it loads that only under TEST_THOROUGH. */
const quickRust = { ...RustAnalyzerAdapter.presets[0]!, initialization_options: { cargo: { sysroot: null } } }

export const settingsFor = (command: string): Partial<SidecarSettings> => ({
  env,
  lspTimeout: 100,
  ...(command === "rust-analyzer" && !process.env.TEST_THOROUGH && { lsp: [quickRust] }),
})

/**
 * One sidecar for the tests of a file or a `describe`, so that they share its running servers. The function that this
 * gives makes the workspace hold exactly the given files.
 */
export const sharedProject = (settings: Partial<SidecarSettings> = settingsFor("")) => {
  let started: ReturnType<typeof sidecar> | undefined
  afterAll(async () => (await started)?.close())
  return async (files: Record<string, string | Uint8Array>) => {
    started ??= sidecar({ files, settings }, () => {})
    const s = await started
    for (const entry of readdirSync(s.dir, { recursive: true, withFileTypes: true })) {
      const path = `${entry.parentPath}/${entry.name}`
      const name = relative(s.dir, path)
      const isFromCargo = name === "Cargo.lock" || name.startsWith("target/")
      if (!entry.isDirectory() && !isFromCargo && !(name in files)) rmSync(path, { force: true })
    }
    // To write a configuration file again would restart its server.
    for (const [name, content] of Object.entries(files)) {
      const isSame = existsSync(s.at(name)) && readFileSync(s.at(name)).equals(Buffer.from(content))
      if (!isSame) s.write({ [name]: content })
    }
    return s
  }
}
