import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { delimiter, dirname, join, resolve } from "node:path"
import { which } from "../../src/platform/which.ts"

// Go reads its telemetry mode from a file only. The folder stays, since other workers use it too.
const config = resolve("node_modules/.cache/test-config")
const telemetryMode = join(config, "go/telemetry/mode")
if (!existsSync(telemetryMode)) {
  mkdirSync(dirname(telemetryMode), { recursive: true })
  writeFileSync(telemetryMode, "off")
}

/** Finds the project's own language servers, and keeps Go off the network. */
export const env = {
  ...process.env,
  PATH: resolve("node_modules/.bin") + delimiter + process.env.PATH,
  GOPROXY: "off",
  GOTOOLCHAIN: "local",
  XDG_CONFIG_HOME: config,
}

/** rustup has a rust-analyzer on PATH even where none is installed, and the server needs the standard library's source. */
const hasRust = () => {
  const options = { env: { ...env, RUSTUP_AUTO_INSTALL: "0" }, encoding: "utf8" } as const
  const sysroot = spawnSync("rustc", ["--print", "sysroot"], options).stdout?.trim()
  return (
    existsSync(`${sysroot}/lib/rustlib/src/rust`) && spawnSync("rust-analyzer", ["--version"], options).status === 0
  )
}

const isInstalled = (program: string) => which(program, env) !== undefined && (program !== "rust-analyzer" || hasRust())

/** CI names the programs to test with. One that is missing fails every file that imports this one. */
const required = process.env.TEST_PROGRAMS?.split(" ")
const missing = required?.filter((program) => !isInstalled(program)) ?? []
if (missing.length > 0) throw new Error(`TEST_PROGRAMS names programs that are not installed: ${missing.join(", ")}`)

/** Whether to run the tests that need these programs. */
export const has = (...programs: string[]) => {
  const lacking = programs.filter((program) => !(required ? required.includes(program) : isInstalled(program)))
  if (lacking.length > 0) console.warn(`The tests that need ${lacking.join(" and ")} are skipped`)
  return lacking.length === 0
}
