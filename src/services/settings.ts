/** The settings that the sidecar's services and tools read. To add one, add it to `options`. */
import * as Context from "effect/Context"
import * as Record from "effect/Record"
import { DEFAULT_RESULT_CHARS } from "../domain/budget/budget.ts"
import * as Param from "../domain/schema/param.ts"
import { isCidr } from "../domain/web/cidr.ts"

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

const SECONDS = { min: 0.001, max: 86_400 }
const WAIT_SECONDS = 45

interface Option<A> {
  readonly param: Param.Param<A>
  /** The default. It may depend on the wait for commands, if that was given. */
  readonly fallback: (autoBackgroundAfter: number | undefined) => A
}

/** Help shows a default that is a number after the description. */
const option = <A>(param: Param.Param<A>, value: NoInfer<A>): Option<A> => {
  const description = `${param.json.description} (default: ${value})`
  const json = typeof value === "number" ? { ...param.json, description } : param.json
  return { param: { ...param, json }, fallback: () => value }
}

/** A longer wait for commands shows that the client waits longer too. A shorter one says nothing about other calls. */
const timeout = (what: string): Option<number> => ({
  ...option(Param.number(`Seconds that ${what} may take`, SECONDS), WAIT_SECONDS),
  fallback: (autoBackgroundAfter = 0) => Math.max(WAIT_SECONDS, autoBackgroundAfter),
})

/**
 * Each entry makes a field of `Settings` with its default, a flag (`maxJobs` is `--max-jobs`), a variable
 * (`BEZALEL_MAX_JOBS`), a key of the config file, and a row of `bezalel doctor`.
 */
export const options = {
  autoBackgroundAfter: option(Param.number("Seconds until a command moves to the background", SECONDS), WAIT_SECONDS),
  searchTimeout: timeout("a search"),
  lspTimeout: timeout("a question to a language server"),
  fetchTimeout: timeout("a fetch with no timeout of its own"),
  maxOutput: option(Param.integer("Characters in one result", { min: 500, max: 1_000_000 }), DEFAULT_RESULT_CHARS),
  maxJobs: option(Param.integer("Running background jobs", { min: 1 }), 50),
  readOnly: option(Param.boolean("Offer only the tools that change nothing"), false),
  undo: option(Param.boolean("Record each change, for the tools changes and undo (default: true)"), true),
  fetchDeny: option(
    Param.commaList(
      Param.matching("", "an address range such as 10.0.0.0/8", isCidr),
      "Address ranges that the web tools refuse (default: link-local and cloud metadata ranges)",
    ),
    METADATA_RANGES,
  ),
}

export type OptionValues = { readonly [K in keyof typeof options]: ReturnType<(typeof options)[K]["fallback"]> }

export interface SidecarSettings extends OptionValues {
  /** An absolute path, with links resolved. */
  readonly workdir: string
  /** The folder under which each workspace has its data. Absent: `bezalel` in the user's state folder. */
  readonly dataDir?: string | undefined
  /** Absent: use the well-known servers found on PATH. */
  readonly lsp: ReadonlyArray<LanguageServerConfig> | undefined
  /** What child processes inherit, and where PATH, HOME and proxies are read. It holds none of our own variables. */
  readonly env: Readonly<Record<string, string>>
}

export class Settings extends Context.Tag("bezalel/Settings")<Settings, SidecarSettings>() {}

/** Every option: its given value, or else its default. */
export const withDefaultOptions = (given: Partial<OptionValues>): OptionValues =>
  Record.map(options, ({ fallback }, key) => given[key] ?? fallback(given.autoBackgroundAfter)) as OptionValues

export const defaults: Omit<SidecarSettings, "workdir" | "env"> = { ...withDefaultOptions({}), lsp: undefined }

/** This package's settings, some of which are tokens, and the headers that hold the key to its trace collector. */
const OWN_VARIABLE = /^(BEZALEL_|BEZIAL_|OTEL_EXPORTER_OTLP_(TRACES_)?HEADERS$)/

/** The environment for child processes. */
export const withoutOwnVariables = (env: NodeJS.ProcessEnv): Record<string, string> =>
  Record.filter(env, (value, name): value is string => value !== undefined && !OWN_VARIABLE.test(name))
