import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { delimiter, join, resolve } from "node:path"
import { afterAll } from "vitest"

// Go reads its telemetry mode from a file only.
const config = mkdtempSync(join(tmpdir(), "bezalel-config-"))
mkdirSync(join(config, "go/telemetry"), { recursive: true })
writeFileSync(join(config, "go/telemetry/mode"), "off")
afterAll(() => rmSync(config, { recursive: true, force: true }))

/** Finds the project's own language servers, and keeps Go off the network. */
export const env = {
  ...process.env,
  PATH: resolve("node_modules/.bin") + delimiter + process.env.PATH,
  GOPROXY: "off",
  GOTOOLCHAIN: "local",
  XDG_CONFIG_HOME: config,
}
