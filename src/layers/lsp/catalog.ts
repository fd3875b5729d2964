/** The well-known servers: how each is found and started, and where it departs from what the protocol lets us assume. */
import { readFileSync, realpathSync } from "node:fs"
import { basename, dirname, extname, join } from "node:path"
import type { LanguageServerConfig, SidecarSettings } from "../../services/settings.ts"
import { which } from "../which.ts"

export interface Quirks {
  readonly initializationOptions?: Readonly<Record<string, unknown>>
  /** Names of files that the server reads only at its start, or again after a delay with no signal. Default: its root markers. */
  readonly restartOn?: RegExp
  /** It takes in installed packages only after a delay with no signal. */
  readonly restartOnInstall?: boolean
  /** It ignores news of files outside the folders that it checks, though it imports them. A new file makes it read all again. */
  readonly missesImports?: boolean
  /** It holds a request back until it has loaded what the answer needs, so its progress reports mean nothing to us. */
  readonly answersWhenLoaded?: boolean
  /** It lists the project's files on a timer, and this log line is the only sign that it has. */
  readonly listed?: RegExp
  /** It reads a file's imports anew only when the file is opened, and indexes a changed file only then. */
  readonly readsOnOpen?: boolean
  /** One symbol may be declared in several places, and the server leads from each to another. */
  readonly redeclares?: boolean
  /** It gives final diagnostics only through a command, and sees changes to files that are not open only after a delay. */
  readonly wrapsTsserver?: boolean
}

const NEVER = /$^/

const QUIRKS: ReadonlyArray<readonly [program: RegExp, quirks: Quirks]> = [
  [/^gopls/, { initializationOptions: { pullDiagnostics: true }, answersWhenLoaded: true, restartOn: NEVER }],
  [/^(tsc|tsgo)\b/, { answersWhenLoaded: true, restartOn: NEVER }],
  [
    /pyright/,
    {
      answersWhenLoaded: true,
      restartOn: /^(.*pyright.*\.json|pyproject\.toml)$/,
      restartOnInstall: true,
      missesImports: true,
      listed: /^(Found \d+ source files?|No source files found)/,
    },
  ],
  [
    /^typescript-language-server/,
    {
      // Its second process answers from single files while the project loads.
      initializationOptions: { tsserver: { useSyntaxServer: "never" }, disableAutomaticTypingAcquisition: true },
      answersWhenLoaded: true,
      restartOn: /\.json$/,
      restartOnInstall: true,
      missesImports: true,
      wrapsTsserver: true,
    },
  ],
  [
    /^clangd/,
    {
      readsOnOpen: true,
      redeclares: true,
      restartOn: /^(compile_commands\.json|compile_flags\.txt|\.clangd|\.clang-tidy)$/,
    },
  ],
]

/** The program may be an argument of a launcher, such as node or npx. */
export const quirksOf = ({ command, args = [], name }: LanguageServerConfig): Quirks =>
  QUIRKS.find(([program]) => [command, ...args, name].some((word) => program.test(basename(word))))?.[1] ?? {}

const typescript = { name: "typescript", extensions: [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"] }
const python = {
  name: "pyright",
  args: ["--stdio"],
  extensions: [".py", ".pyi"],
  root_markers: ["pyrightconfig.json", "pyproject.toml", "setup.py"],
}

/** Of several with one name, the first that is installed is used. TypeScript's find each file's project themselves. */
const WELL_KNOWN: ReadonlyArray<LanguageServerConfig> = [
  { name: "gopls", command: "gopls", extensions: [".go"], root_markers: ["go.work", "go.mod"] },
  { ...python, command: "pyright-langserver" },
  { ...python, command: "basedpyright-langserver" },
  { ...typescript, command: "tsc", args: ["--lsp", "--stdio"] },
  { ...typescript, command: "tsgo", args: ["--lsp", "--stdio"] },
  { ...typescript, command: "typescript-language-server", args: ["--stdio"] },
  { name: "rust-analyzer", command: "rust-analyzer", extensions: [".rs"], root_markers: ["Cargo.lock"] },
  {
    name: "clangd",
    command: "clangd",
    args: ["--log=error"],
    extensions: [".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"],
    root_markers: ["compile_commands.json", "compile_flags.txt", ".clangd"],
  },
]

/** Before version 7, tsc is only a compiler. Its package tells the version without a process. */
const packagedVersion = (program: string): number | undefined => {
  try {
    const { name, version } = JSON.parse(readFileSync(join(dirname(realpathSync(program)), "../package.json"), "utf8"))
    return name === "typescript" ? Number.parseInt(version, 10) : undefined
  } catch {
    return undefined
  }
}

const reportedVersions = new Map<string, Promise<number>>()

/** For a shim or a native binary. */
const reportedVersion = async (program: string, env: SidecarSettings["env"]): Promise<number> => {
  const { execFile } = await import("node:child_process")
  const version =
    reportedVersions.get(program) ??
    new Promise<number>((resolve) =>
      execFile(program, ["--version"], { env, timeout: 10_000, killSignal: "SIGKILL" }, (_, out) =>
        resolve(Number(/(\d+)\.\d/.exec(out)?.[1])),
      ),
    )
  reportedVersions.set(program, version)
  return version
}

/** Looks at PATH on every call, so that a server counts as soon as it is installed. */
export const availableServers = async ({
  lsp,
  readOnly,
  env,
}: SidecarSettings): Promise<ReadonlyArray<LanguageServerConfig>> => {
  if (lsp || readOnly) return lsp ?? []
  const found = new Map<string, LanguageServerConfig>()
  for (const server of WELL_KNOWN) {
    const program = found.has(server.name) ? undefined : which(server.command, env)
    if (!program) continue
    if (server.command !== "tsc" || (packagedVersion(program) ?? (await reportedVersion(program, env))) >= 7) {
      found.set(server.name, server)
    }
  }
  return [...found.values()]
}

export const extensionsOf = (server: LanguageServerConfig): ReadonlyArray<string> =>
  server.extensions.map((ending) => (ending.includes(".") ? ending : `.${ending}`))

export const handles = (server: LanguageServerConfig, path: string): boolean =>
  extensionsOf(server).some((ending) => path.toLowerCase().endsWith(ending.toLowerCase()))

const LANGUAGES: Readonly<Record<string, ReadonlyArray<string>>> = {
  python: ["py", "pyi"],
  typescript: ["ts", "mts", "cts"],
  typescriptreact: ["tsx"],
  javascript: ["js", "mjs", "cjs"],
  javascriptreact: ["jsx"],
  rust: ["rs"],
  c: ["h"],
  cpp: ["cc", "cxx", "hh", "hpp", "hxx"],
  ruby: ["rb"],
  csharp: ["cs"],
  kotlin: ["kt", "kts"],
  shellscript: ["sh", "bash"],
}

export const languageOf = (server: LanguageServerConfig, path: string): string => {
  const ending = extname(path).slice(1).toLowerCase()
  const usual = Object.keys(LANGUAGES).find((language) => LANGUAGES[language]?.includes(ending)) ?? ending
  // One entry often covers .ts and .tsx, and the server parses JSX only under its own language.
  return server.language_id && usual !== `${server.language_id}react` ? server.language_id : usual
}
