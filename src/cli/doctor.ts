/** `bezalel doctor`: the settings in force, where each came from, and what the tools will find on this machine. */
import { accessSync, constants } from "node:fs"
import { tmpdir } from "node:os"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import { plural } from "../domain/text/clip.ts"
import { makeCatalog } from "../layers/lsp/catalog.ts"
import { findShell } from "../layers/shell/index.ts"
import { which } from "../platform/which.ts"
import { version } from "../version.ts"
import { firstLine, UsageError } from "./errors.ts"
import { loadSidecarConfig, type SidecarConfig } from "./sidecar-settings.ts"
import { type Inputs, variableOf } from "./sources.ts"
import { tracingProtocol } from "./tracing.ts"

type Row = readonly [name: string, value: string, note?: string]

const MISSING = "PROBLEM: not found"

const table = (title: string, rows: ReadonlyArray<Row>): string => {
  const width = Math.min(40, Math.max(...rows.map(([, value]) => value.length)))
  return [
    title,
    ...rows.map(([name, value, note = ""]) => `  ${name.padEnd(22)} ${value.padEnd(width)}  ${note}`.trimEnd()),
  ].join("\n")
}

const settingRows = ({
  given,
  settings,
  host,
  port,
  token,
  metricsToken,
  stdio,
  allowedOrigins,
}: SidecarConfig): ReadonlyArray<Row> => {
  const { values, sources, file } = given
  const inForce = {
    host: host ?? "all interfaces",
    port,
    workdir: settings.workdir,
    "auth-token": token === undefined ? "none" : "set, not shown",
    "auth-token-file": values["auth-token-file"] ?? "none",
    "metrics-token": metricsToken === undefined ? "none" : "set, not shown",
    "metrics-token-file": values["metrics-token-file"] ?? "none",
    stdio,
    "auto-background-after": settings.autoBackgroundAfter,
    "search-timeout": settings.searchTimeout,
    "lsp-timeout": settings.lspTimeout,
    "fetch-timeout": settings.fetchTimeout,
    "max-output": settings.maxOutput,
    "max-jobs": settings.maxJobs,
    "read-only": settings.readOnly,
    "allowed-origins": allowedOrigins.join(",") || "none",
    "fetch-deny": settings.fetchDeny.join(",") || "none",
    "log-level": values["log-level"] ?? "info",
    "log-format": values["log-format"] ?? "text",
    lsp: settings.lsp?.map(({ name }) => name).join(",") ?? "those on PATH",
  } satisfies Record<keyof typeof sources, unknown>
  return Object.entries(inForce).map(([name, value]) => {
    const source = sources[name as keyof typeof sources]
    const origins = {
      flag: `flag --${name}`,
      environment: `environment ${variableOf(name)}`,
      file: `file ${file?.path}`,
    }
    const fallback = `${name}-file` in values ? `from ${name}-file` : "default"
    return [name, String(value), `(${source ? origins[source] : fallback})`]
  })
}

const folderRow = (name: string, path: string, severity: string): Row => {
  try {
    accessSync(path, constants.W_OK)
    return [name, path]
  } catch {
    return [name, path, `${severity}not writable`]
  }
}

export const doctor = Effect.fnUntraced(function* (inputs: Inputs): Effect.fn.Return<void, UsageError> {
  const config = yield* loadSidecarConfig(inputs)
  const { env, workdir } = config.settings
  const program = (name: string, command: string, note = ""): Row => {
    const path = which(command, env)
    return [name, path ?? command, path ? note : MISSING]
  }
  const ripgrep = yield* Effect.promise(() =>
    import("@vscode/ripgrep").then(
      ({ rgPath }) => program("ripgrep", rgPath),
      (error): Row => ["ripgrep", "", `PROBLEM: ${firstLine(error)}`],
    ),
  )
  const servers = yield* makeCatalog(config.settings)
  const machine: ReadonlyArray<Row> = [
    program("shell", findShell(env)),
    ripgrep,
    folderRow("workspace", workdir, ""),
    folderRow("temporary folder", tmpdir(), "PROBLEM: "),
    ["traces", tracingProtocol(inputs.env) ?? "off"],
  ]
  const found = servers.map(({ name, command, extensions }) => program(name, command, extensions.join(" ")))
  yield* Console.log(
    [
      `bezalel ${version} on Node ${process.versions.node}, ${process.platform} ${process.arch}`,
      table(`Settings (config file: ${config.given.file?.path ?? "none"})`, settingRows(config)),
      table("Machine", machine),
      found.length > 0 ? table("Language servers", found) : "Language servers\n  none",
    ].join("\n\n"),
  )
  const problems = [...machine, ...found].filter(([, , note]) => note?.startsWith("PROBLEM")).length
  if (problems > 0) return yield* new UsageError({ problem: `${plural(problems, "problem")} found` })
})
