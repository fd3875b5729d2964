/** rust-analyzer, for Rust. */
import { homedir } from "node:os"
import { dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { handles } from "../../../domain/lsp/files.ts"
import { isError, type LspDiagnostics } from "../../../domain/lsp/problems.ts"
import { isWithin } from "../../../domain/path/within.ts"
import type { Outline } from "../../../domain/symbols/outline.ts"
import { programOutput } from "../../../platform/program-output.ts"
import { entriesOf, statOf } from "../../../platform/stat.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import { type ConnectionClosed, RequestRefused } from "../../../services/lsp-errors.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../../services/settings.ts"
import { environmentOf, mergeOptions, sectionOf, withDefaults } from "../config.ts"
import type { Document } from "../documents.ts"
import { CargoCheck, isCheckToken } from "./cargo-check.ts"
import { Adapter, PULL, type Pulled, type RunningServer, type UpdatePlan } from "./default.ts"

const SECTION = "rust-analyzer"
/** Cargo fetches no crates, and rustup no toolchain that the project names. */
const NO_DOWNLOADS = ["CARGO_NET_OFFLINE=true", "RUSTUP_AUTO_INSTALL=0"]
/** A backtrace would push the cause of a failure out of the end of stderr, which is what an error quotes. */
const NO_BACKTRACE = "RUST_BACKTRACE=0"
const BUILD_FILE = /\/(Cargo\.toml|build\.rs|rust-toolchain(\.toml)?|rust-project\.json|\.cargo\/config(\.toml)?)$/
const NEEDS_REBUILD = "have changed and need to be rebuilt"
/** With no downloads, the standard library's own dependencies are always missing. It is loaded all the same. */
const HARMLESS_WARNING = /^Failed to read Cargo metadata with dependencies for sysroot/
/** Otherwise a search gives functions only when no type matches. */
const ALL_SYMBOLS = { symbol: { search: { kind: "all_symbols" } } }
/** Past this many changed sources, a restart is quicker than sending each. */
const MOST_EDITED_FILES = 200

type Environment = SidecarSettings["env"]

/** Where the standard library's source should be. Unless it is told, the server has rustup install that source. */
const librarySource = (env: Environment, cwd: string): Effect.Effect<string> =>
  Effect.gen(function* () {
    if (env.RUST_SRC_PATH && statOf(join(env.RUST_SRC_PATH, "core"))) return env.RUST_SRC_PATH
    const sysroot = yield* programOutput(env.RUSTC ?? "rustc", ["--print", "sysroot"], { env, cwd })
    return join(sysroot || "/usr", "lib/rustlib/src/rust/library")
  })

/** The folders that `cargo fetch` adds to. */
const downloadFolders = (env: Environment): ReadonlyArray<string> => {
  const home = env.CARGO_HOME ?? join(env.HOME ?? homedir(), ".cargo")
  const withSubfolders = (folder: string): Array<string> => [
    folder,
    ...entriesOf(folder).map(({ name }) => join(folder, name)),
  ]
  return [join(home, "registry/cache"), join(home, "git/checkouts")].flatMap(withSubfolders)
}

/** Whether the path is in a folder that Cargo builds into. A module may be named `target` too. */
const isBuildOutput = (path: string): boolean => {
  const target = /^.*?\/target(?=\/|$)/.exec(path)?.[0]
  return target !== undefined && statOf(join(dirname(target), "Cargo.toml")) !== undefined
}

/** The server finds some of the compiler's errors itself. Where both report one, the compiler's wording is kept. */
const mergeReports = (checked: LspDiagnostics, own: LspDiagnostics): LspDiagnostics => {
  const keyOf = ({ code, range }: Lsp.Diagnostic): string => `${code} ${range.start.line}`
  const known = new Set(checked.filter(({ severity }) => severity !== 4).map(keyOf))
  return [...checked, ...own.filter((item) => !known.has(keyOf(item)))]
}

/** Without what stands between angle brackets, however deep. The `>` of `->` closes nothing. */
const withoutGenerics = (label: string): string => {
  let depth = 0
  let kept = ""
  for (const character of label.replaceAll("->", "")) {
    if (character === "<") depth++
    else if (character === ">") depth--
    else if (depth === 0) kept += character
  }
  return kept
}

/** The type in a label that the server gives an impl block: `S` for `impl S`, `impl<T> Trait<T> for &mut S<T>`. */
export const implementedType = (label: string): string | undefined => {
  const words = withoutGenerics(label).split(/[\s&]+/)
  if (words[0] !== "impl" || words.length < 2) return undefined
  const type = words.slice(Math.max(1, words.lastIndexOf("for") + 1))
  const name = type.find((word) => !/^('\w+|mut|dyn|\*const|\*mut)$/.test(word))
  return name?.split("::").at(-1)
}

/** rustup puts a launcher on PATH even where the server is not installed. */
const isServer = (program: string, env: SidecarSettings["env"]): Effect.Effect<boolean> =>
  Effect.map(programOutput(program, ["--version"], { env: { ...env, RUSTUP_AUTO_INSTALL: "0" } }), Boolean)

export class RustAnalyzerAdapter extends Adapter {
  static override readonly program = /^rust-analyzer/
  static override readonly isServer = isServer
  static override readonly installHint = "rustup component add rust-analyzer rust-src"
  static override readonly presets = [
    { name: "rust-analyzer", command: "rust-analyzer", extensions: [".rs"], root_markers: ["Cargo.lock"] },
  ]
  static override readonly fallbackRootMarker = "Cargo.toml"
  override readonly followsImplementations = true
  override readonly maxMatches = 128
  override readonly alwaysPulls = true
  override readonly lagsWhileLoading = true
  override readonly needsSave = false
  protected override readonly indexName = "mod"
  private readonly check = new CargoCheck()
  private readonly userOptions = mergeOptions(
    this.server.initialization_options,
    sectionOf(this.server.settings, SECTION),
  )
  /** A user who has switched the check off may not want the project's code to be built. */
  private readonly mayCheck = sectionOf(this.userOptions, "checkOnSave") !== false
  private health = ""

  override launchConfig(settings: SidecarSettings): Effect.Effect<LanguageServerConfig> {
    return Effect.gen(this, function* () {
      const server = withDefaults(this.server, { env: [...NO_DOWNLOADS, NO_BACKTRACE] })
      const env = environmentOf(server, settings.env)
      const sysrootSrc = yield* librarySource(env, this.root.folder)
      for (const folder of [sysrootSrc, ...downloadFolders(env)]) this.watch(folder)
      // Settings would replace the options of the start, so both get the same. We start each check ourselves.
      const defaults = { cargo: { sysrootSrc }, workspace: ALL_SYMBOLS }
      const options = [defaults, this.userOptions, { checkOnSave: false }].reduce(mergeOptions)
      return { ...server, initialization_options: options, settings: { [SECTION]: options } }
    })
  }

  override onMessage(method: string, params: unknown): void {
    this.check.onMessage(method, params)
    if (method === "experimental/serverStatus") this.health = (params as { message?: string }).message ?? ""
  }

  override meansLoading(token: Lsp.ProgressToken): boolean {
    return !isCheckToken(token)
  }

  override whenLoaded(running: RunningServer): Effect.Effect<void, ConnectionClosed> {
    return this.check.whenLoaded(running)
  }

  /** A crate may include a file of any name. */
  override dependsOn({ path, installed }: FileChange): boolean {
    const isNear = handles(this.server, path) || isWithin(this.root.folder, path)
    return isNear && !installed && !isBuildOutput(path)
  }

  override needsRestart({ path, installed }: FileChange): boolean {
    return !installed && BUILD_FILE.test(path) && !isBuildOutput(path)
  }

  /** It does not build changed macros again, nor notice when what it lacks is downloaded. */
  override isOutdated(): boolean {
    return this.health.includes(NEEDS_REBUILD) || (this.warnings().length > 0 && super.isOutdated())
  }

  /** It reads a changed file in the background, with no sign of when it has. */
  override planUpdate(changes: ReadonlyArray<FileChange>): UpdatePlan {
    this.check.markOutdated()
    const edited = changes.filter(({ path, kind }) => kind !== "deleted" && handles(this.server, path))
    if (edited.length > MOST_EDITED_FILES) return { restart: true }
    return { editFiles: edited.map(({ path }) => path) }
  }

  override pull(running: RunningServer, document: Document): Pulled {
    const pullOwn = super.pull(running, document)
    return Effect.gen(this, function* () {
      yield* this.mayCheck ? this.check.update(running) : this.whenLoaded(running)
      const checked = this.check.results?.get(document.path) ?? []
      const own = running.client.offersPulls ? yield* pullOwn : []
      if (checked.length === 0 && own.some(({ code }) => code === "unlinked-file")) {
        const reason = "the file is not part of any crate, so nothing checks it. It may lack a `mod` line"
        return yield* new RequestRefused({ server: this.server.name, method: PULL, reason })
      }
      return mergeReports(checked, own)
    })
  }

  /** Other servers list a method under its type, and this one under its impl block. */
  override normalizeOutline(outline: Outline): Outline {
    return outline.map((symbol) => {
      if ("location" in symbol) return symbol
      const children = this.normalizeOutline(symbol.children ?? []) as Array<Lsp.DocumentSymbol>
      const owner = implementedType(symbol.name)
      return { ...symbol, children, ...(owner && { owner, kindName: "impl" }) }
    })
  }

  override warnings(): ReadonlyArray<string> {
    const notices = this.health.split(/\n+(?=Failed |Workspace `|cargo check )/)
    return notices.filter((notice) => notice !== "" && !HARMLESS_WARNING.test(notice))
  }

  /** The compiler stops early at some errors, and never checks a crate that depends on a broken one. */
  override diagnosticWarnings(paths: ReadonlyArray<string>): ReadonlyArray<string> {
    const { results } = this.check
    if (!results) return ["cargo check did not run, and most errors are found only by it"]
    const broken = [...results].filter(([, items]) => items.some(isError)).map(([path]) => path)
    const [first] = broken
    if (!first || broken.some((path) => paths.includes(path))) return []
    return [`cargo check found errors in ${relative(this.root.folder, first)}, which can hide others. Fix those first.`]
  }
}
