import * as Context from "effect/Context"

/** One entry of the config file's `lsp` list. */
export interface LanguageServerConfig {
  readonly name: string
  readonly command: string
  readonly extensions: ReadonlyArray<string>
  readonly args?: ReadonlyArray<string> | undefined
  /** `KEY=value` pairs, added to the environment. */
  readonly env?: ReadonlyArray<string> | undefined
  readonly root_markers?: ReadonlyArray<string> | undefined
  readonly language_id?: string | undefined
  readonly initialization_options?: unknown
  readonly settings?: unknown
}

export interface SidecarSettings {
  /** An absolute path, with links resolved. */
  readonly workdir: string
  /** Seconds that a call waits for a command. The command then goes on as a job. */
  readonly autoBackgroundAfter: number
  /** Seconds that `ls`, `glob` and `grep` may take. */
  readonly searchTimeout: number
  /** Seconds that a question to a language server may take. */
  readonly lspTimeout: number
  /** Seconds that `fetch` and `web_fetch` may take, unless the call says otherwise. */
  readonly fetchTimeout: number
  readonly maxOutput: number
  readonly maxJobs: number
  readonly readOnly: boolean
  /** Address ranges in CIDR form that the web tools refuse. */
  readonly fetchDeny: ReadonlyArray<string>
  /** Absent: use the well-known servers found on PATH. */
  readonly lsp: ReadonlyArray<LanguageServerConfig> | undefined
  /** What child processes inherit, and where PATH, HOME and proxies are read. It holds none of our own variables. */
  readonly env: Readonly<Record<string, string>>
}

export class Settings extends Context.Tag("bezalel/Settings")<Settings, SidecarSettings>() {}

/** Link-local ranges, then the metadata services that lie outside them: AWS, Google, Oracle, Alibaba and Azure. */
const METADATA_RANGES: ReadonlyArray<string> = [
  "169.254.0.0/16",
  "fe80::/10",
  "fd00:ec2::/32",
  "fd20:ce::254/128",
  "fd00:c1::a9fe:a9fe/128",
  "192.0.0.192/32",
  "100.100.100.200/32",
  "168.63.129.16/32",
]

export const defaults = {
  autoBackgroundAfter: 45,
  maxOutput: 30_000,
  maxJobs: 50,
  readOnly: false,
  fetchDeny: METADATA_RANGES,
  lsp: undefined,
} satisfies Partial<SidecarSettings>

/** A longer wait for commands shows that the client waits longer too. A shorter one says nothing about other calls. */
export const defaultTimeout = (autoBackgroundAfter: number = defaults.autoBackgroundAfter): number =>
  Math.max(defaults.autoBackgroundAfter, autoBackgroundAfter)

/** This package's settings, some of which are tokens, and the headers that hold the key to its trace collector. */
const OWN_VARIABLE = /^(BEZALEL_|BEZIAL_|OTEL_EXPORTER_OTLP_(TRACES_)?HEADERS$)/

/** The environment for child processes. */
export const withoutOwnVariables = (env: NodeJS.ProcessEnv): Record<string, string> =>
  Object.fromEntries(
    Object.entries(env).filter(
      (entry): entry is [string, string] => entry[1] !== undefined && !OWN_VARIABLE.test(entry[0]),
    ),
  )
