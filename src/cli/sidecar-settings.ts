/** The sidecar's settings: what they are, and the rules between them. */
import { realpathSync, statSync } from "node:fs"
import { dirname, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Param from "../domain/schema/param.ts"
import { isCidr } from "../domain/web/cidr.ts"
import { isLoopback } from "../mcp/auth.ts"
import { defaults, defaultTimeout, type SidecarSettings, withoutOwnVariables } from "../services/settings.ts"
import { readConfigFile } from "./config-file.ts"
import { firstLine, UsageError } from "./errors.ts"
import { logFields } from "./logging.ts"
import { type Inputs, type Resolved, resolveSettings } from "./sources.ts"
import { findMetricsToken, findToken } from "./token.ts"

const origin = Param.matching(
  "",
  "an origin such as https://app.example, or *",
  (value) => value === "*" || URL.parse(value)?.origin === value,
)

const SECONDS = { min: 0.001, max: 86_400 }

const timeoutOf = (what: string): Param.Param<number> =>
  Param.number(`Seconds that ${what} may take (default: ${defaultTimeout()})`, SECONDS)

export const sidecarFlags = {
  host: Param.string("The address to listen on (default: all interfaces with a token, 127.0.0.1 without)"),
  port: Param.integer("The port to listen on (default: 8080)", { max: 65_535 }),
  workdir: Param.path("The workspace (default: the current folder)"),
  "auth-token": Param.string("The bearer token that callers must send"),
  "auth-token-file": Param.path("A file that holds the token"),
  "metrics-token": Param.string("A bearer token that opens only /metrics"),
  "metrics-token-file": Param.path("A file that holds the metrics token"),
  stdio: Param.boolean("Serve on standard input and output"),
  "auto-background-after": Param.number(
    `Seconds until a command moves to the background (default: ${defaults.autoBackgroundAfter})`,
    SECONDS,
  ),
  "search-timeout": timeoutOf("a search"),
  "lsp-timeout": timeoutOf("a question to a language server"),
  "fetch-timeout": timeoutOf("a fetch with no timeout of its own"),
  "max-output": Param.integer(`Characters in one result (default: ${defaults.maxOutput})`, {
    min: 500,
    max: 1_000_000,
  }),
  "max-jobs": Param.integer(`Running background jobs (default: ${defaults.maxJobs})`, { min: 1 }),
  "read-only": Param.boolean("Offer only the tools that change nothing"),
  "allowed-origins": Param.commaList(origin, "Web origins that may call, besides the server's own on loopback"),
  "fetch-deny": Param.commaList(
    Param.matching("", "an address range such as 10.0.0.0/8", isCidr),
    "Address ranges that the web tools refuse (default: link-local and cloud metadata ranges)",
  ),
  ...logFields,
}

const languageServer = Param.object({
  name: Param.string(""),
  command: Param.string(""),
  extensions: Param.list(Param.string(""), ""),
  args: Param.optional(Param.list(Param.orEmpty(Param.string("")), "")),
  env: Param.optional(
    Param.list(
      Param.matching("", "KEY=value", (pair) => pair.indexOf("=") > 0),
      "",
    ),
  ),
  root_markers: Param.optional(Param.list(Param.string(""), "")),
  language_id: Param.optional(Param.string("")),
  initialization_options: Param.optional(Param.record("")),
  settings: Param.optional(Param.record("")),
})

/** The two programs may share a config file. */
const PLANE_KEYS = ["plane", "state-dir", "public-url", "admin-token", "admin-token-file"]

const fields = { ...sidecarFlags, lsp: Param.list(languageServer, "Language servers") }

type Given = Resolved<typeof fields>

export interface SidecarConfig {
  readonly settings: SidecarSettings
  readonly stdio: boolean
  /** Absent: all interfaces. */
  readonly host: string | undefined
  readonly port: number
  readonly token: string | undefined
  readonly metricsToken: string | undefined
  readonly allowedOrigins: ReadonlyArray<string>
  /** True when the server stays on loopback only because its token comes from a file that is not trusted. */
  readonly confined: boolean
  readonly given: Given
}

const refuse = (problem: string): Effect.Effect<never, UsageError> => Effect.fail(new UsageError({ problem }))

const realFolder = (path: string): Effect.Effect<string, UsageError> =>
  Effect.try({
    try: () => {
      if (!statSync(path).isDirectory()) throw new Error("not a folder")
      return realpathSync(path)
    },
    catch: (error) => new UsageError({ problem: `workdir ${path}: ${firstLine(error)}` }),
  })

/** The file's own `workdir` cannot move it out of suspicion: without that, the workspace would be the current folder. */
const cameWithWorkspace = ({ discovered: [file], sources }: Given, workdir: string, cwd: string): boolean =>
  file !== undefined &&
  [workdir, ...(sources.workdir === "file" ? [realpathSync(cwd)] : [])].some((folder) =>
    `${realpathSync(dirname(file))}/`.startsWith(folder.replace(/\/?$/, "/")),
  )

/** A file that may have come with a cloned repository can narrow access, but not widen it. */
const refuseWidening = Effect.fnUntraced(function* (
  { values, sources, discovered }: Given,
  hasToken: boolean,
): Effect.fn.Return<void, UsageError> {
  const advice = `config file ${discovered[0]} was found inside the workspace, so it cannot`
  const widens = {
    host: !isLoopback(values.host ?? ""),
    "allowed-origins": values["allowed-origins"]?.length,
    "metrics-token": true,
    "metrics-token-file": true,
    "fetch-deny": !defaults.fetchDeny.every((range) => values["fetch-deny"]?.includes(range)),
    lsp: values["read-only"] && values.lsp?.length,
  }
  for (const key of Object.keys(widens) as ReadonlyArray<keyof typeof widens>) {
    if (sources[key] === "file" && widens[key]) {
      return yield* refuse(`${advice} widen access with ${key}. If you trust it, name it with --config.`)
    }
  }
  const hidden = discovered.find((file) => dirname(file) !== dirname(discovered[0] ?? ""))
  const theirs = hidden === undefined ? {} : (yield* readConfigFile(hidden)).values
  const lost =
    ((theirs["auth-token"] || theirs["auth-token-file"]) && !hasToken) ||
    (theirs["read-only"] && !values["read-only"]) ||
    (theirs["fetch-deny"] && (sources["fetch-deny"] ?? "file") === "file")
  if (lost) return yield* refuse(`${advice} lift the restrictions of ${hidden}. Name the one you want with --config.`)
})

export const loadSidecarConfig = (inputs: Inputs): Effect.Effect<SidecarConfig, UsageError> =>
  Effect.gen(function* () {
    const given = yield* resolveSettings(fields, PLANE_KEYS, inputs)
    const { values } = given
    const workdir = yield* realFolder(resolve(inputs.cwd, values.workdir ?? "."))
    const auth = yield* findToken("auth-token", given, inputs.cwd)
    const suspect = cameWithWorkspace(given, workdir, inputs.cwd)
    if (suspect) yield* refuseWidening(given, auth !== undefined)

    const confined = suspect && auth?.source === "file" && values.host === undefined
    const host = values.host ?? (auth && !confined ? undefined : "127.0.0.1")
    if (!auth && !isLoopback(host ?? "") && (given.blank.has("auth-token") || given.blank.has("auth-token-file"))) {
      return yield* refuse(`the auth token is empty, and host ${host} would open the server to the network without one`)
    }
    if (values["read-only"] === undefined && given.file?.values["read-only"] === null) {
      return yield* refuse(`config file ${given.file.path}: read-only has no value. Write true or false.`)
    }
    const twice = values.lsp?.find(({ name }, index, all) => all.findIndex((other) => other.name === name) !== index)
    if (twice) return yield* refuse(`two language servers are named ${twice.name}`)

    return {
      given,
      host,
      confined,
      port: values.port ?? 8080,
      stdio: values.stdio ?? false,
      token: auth?.token,
      metricsToken: yield* findMetricsToken(given, inputs.cwd, auth?.token),
      allowedOrigins: values["allowed-origins"] ?? [],
      settings: {
        workdir,
        autoBackgroundAfter: values["auto-background-after"] ?? defaults.autoBackgroundAfter,
        searchTimeout: values["search-timeout"] ?? defaultTimeout(values["auto-background-after"]),
        lspTimeout: values["lsp-timeout"] ?? defaultTimeout(values["auto-background-after"]),
        fetchTimeout: values["fetch-timeout"] ?? defaultTimeout(values["auto-background-after"]),
        maxOutput: values["max-output"] ?? defaults.maxOutput,
        maxJobs: values["max-jobs"] ?? defaults.maxJobs,
        readOnly: values["read-only"] ?? defaults.readOnly,
        fetchDeny: values["fetch-deny"] ?? defaults.fetchDeny,
        lsp: values.lsp,
        env: withoutOwnVariables(inputs.env),
      },
    }
  })
