/** `bezalel doctor`: the settings in force, where each came from, and what the tools will find on this machine. */

import { tmpdir } from "node:os"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import { plural } from "../domain/text/clip.ts"
import { makeCatalog } from "../layers/lsp/catalog.ts"
import { findShell } from "../layers/shell/index.ts"
import { ripgrepPath } from "../platform/ripgrep.ts"
import { which } from "../platform/which.ts"
import { options } from "../services/settings.ts"
import { version } from "../version.ts"
import { firstLine, UsageError } from "./errors.ts"
import { flagName, loadSidecarConfig, type SidecarConfig } from "./sidecar-settings.ts"
import { type Inputs, variableOf } from "./sources.ts"
import { tracingProtocol } from "./tracing.ts"

type Row = readonly [name: string, value: string, note?: string]

const HIDDEN = "set, not shown"

const table = (title: string, rows: ReadonlyArray<Row>): string => {
  const width = Math.min(40, Math.max(...rows.map(([, value]) => value.length)))
  return [
    title,
    ...rows.map(([name, value, note = ""]) => `  ${name.padEnd(22)} ${value.padEnd(width)}  ${note}`.trimEnd()),
  ].join("\n")
}

const describeValue = (value: unknown): string => String(value ?? "") || "none"

const describeSource = ({ values, sources, file }: SidecarConfig["given"], name: string): string => {
  const source = sources[name as keyof typeof sources]
  if (source === "flag") return `flag --${name}`
  if (source === "environment") return `environment ${variableOf(name)}`
  if (source === "file") return `file ${file?.path}`
  return `${name}-file` in values ? `from ${name}-file` : "default"
}

const settingRows = (config: SidecarConfig): ReadonlyArray<Row> => {
  const { given, settings } = config
  const { values } = given
  const inForce = {
    host: config.host ?? "all interfaces",
    port: config.port,
    workdir: settings.workdir,
    "data-dir": settings.dataDir ?? "in the state folder",
    "auth-token": config.token && HIDDEN,
    "auth-token-file": values["auth-token-file"],
    "metrics-token": config.metricsToken && HIDDEN,
    "metrics-token-file": values["metrics-token-file"],
    stdio: config.stdio,
    ...Record.mapEntries(options, (_, key) => [flagName(key), settings[key]]),
    "allowed-origins": config.allowedOrigins,
    "log-level": values["log-level"] ?? "info",
    "log-format": values["log-format"] ?? "text",
    lsp: settings.lsp?.map(({ name }) => name) ?? "those on PATH",
  }
  return Record.collect(inForce, (name, value): Row => [name, describeValue(value), `(${describeSource(given, name)})`])
}

const folderRow = (name: string, path: string, severity: string): Effect.Effect<Row, never, FileSystem> =>
  Effect.flatMap(FileSystem, (fs) => fs.access(path, { writable: true })).pipe(
    Effect.match({ onSuccess: () => [name, path], onFailure: () => [name, path, `${severity}not writable`] }),
  )

export const doctor = Effect.fnUntraced(function* (inputs: Inputs): Effect.fn.Return<void, UsageError, FileSystem> {
  const config = yield* loadSidecarConfig(inputs)
  const { env, workdir } = config.settings
  const program = (name: string, command: string, note = ""): Row => {
    const path = which(command, env)
    return [name, path ?? command, path ? note : "PROBLEM: not found"]
  }
  const ripgrep = yield* Effect.promise(() =>
    ripgrepPath().then(
      (path) => program("ripgrep", path),
      (error): Row => ["ripgrep", "", `PROBLEM: ${firstLine(error)}`],
    ),
  )
  const servers = yield* makeCatalog(config.settings)(config.settings.workdir)
  const machine: ReadonlyArray<Row> = [
    program("shell", findShell(env)),
    ripgrep,
    yield* folderRow("workspace", workdir, ""),
    yield* folderRow("temporary folder", tmpdir(), "PROBLEM: "),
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
