/** The server that is part of TypeScript 7, and of its preview `tsgo`. It finds each file's project itself. */
import { basename, dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { handles, pathOf } from "../../../domain/lsp/files.ts"
import { isError, messageOf } from "../../../domain/lsp/problems.ts"
import type { Outline } from "../../../domain/symbols/outline.ts"
import { programOutput } from "../../../platform/program-output.ts"
import { attempt, realPathOf, statOf, textOf } from "../../../platform/stat.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../../services/settings.ts"
import { withDefaults } from "../config.ts"
import type { Document } from "../documents.ts"
import { limits } from "../limits.ts"
import { BlockingAdapter, type Pulled, type RunningServer, type UpdatePlan } from "./default.ts"
import { correctKind, correctOutline } from "./typescript-outline.ts"

/** Otherwise it runs `npm install @types/…` for the imports of JavaScript files. The first name is the older one. */
const NO_TYPE_ACQUISITION = {
  disableAutomaticTypeAcquisition: true,
  tsserver: { automaticTypeAcquisition: { enabled: false } },
}

const CONFIG_NAMES = ["tsconfig.json", "jsconfig.json"]

const nearestConfig = (folder: string): string | undefined => {
  const config = CONFIG_NAMES.map((name) => join(folder, name)).find(statOf)
  if (config || basename(folder) === "node_modules" || dirname(folder) === folder) return config
  return nearestConfig(dirname(folder))
}

/** The program's package tells the version without a process. */
const packagedVersion = (program: string): string | undefined => {
  const text = textOf(join(dirname(realPathOf(program) ?? program), "../package.json")) ?? ""
  const manifest = attempt(() => JSON.parse(text) as { name?: string; version?: string } | null)
  return manifest?.name === "typescript" ? manifest.version : undefined
}

/** Before version 7, tsc is only a compiler. */
const isServer = (program: string, env: SidecarSettings["env"]): Effect.Effect<boolean> =>
  Effect.gen(function* () {
    if (basename(program) !== "tsc") return true
    const version = packagedVersion(program) ?? (yield* programOutput(program, ["--version"], { env }))
    return Number(/(\d+)\.\d/.exec(version)?.[1]) >= 7
  })

export const TYPESCRIPT_PRESET = {
  name: "typescript",
  extensions: [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"],
}

/** What holds for every server of TypeScript. */
export class TypeScriptBaseAdapter extends BlockingAdapter {
  override readonly projectMarkers = CONFIG_NAMES
  override readonly foreignImporters = [".vue", ".svelte", ".astro"]
  override readonly importsByPath = true
  protected override readonly indexName = "index"
  protected readonly configOfSource = new Map<string, string | undefined>()
  /** The first error of each configuration file, or undefined if it has none. The compiler fails on these. */
  protected readonly configErrors = new Map<string, string | undefined>()

  override canBeShownPast(path: string, exists: boolean): boolean {
    return handles(this.server, path) ? exists : !path.endsWith(".json")
  }

  override correctOutline<E>(outline: Outline, text: Effect.Effect<string, E>): Effect.Effect<Outline, E> {
    return Effect.flatMap(text, (source) => correctOutline(outline, source))
  }

  override correctKind(
    symbol: Lsp.SymbolInformation,
    lines: Effect.Effect<ReadonlyArray<string>>,
  ): Effect.Effect<string | undefined> {
    return correctKind(symbol, lines)
  }

  /** The errors of the configuration files in the folders that configure these sources. */
  override diagnosticWarnings(paths: ReadonlyArray<string>): ReadonlyArray<string> {
    const configs = paths.flatMap((path) => this.configOfSource.get(path) ?? [])
    const folders = new Set(configs.map(dirname))
    return [...this.configErrors].flatMap(([config, error]) => {
      if (!error || !folders.has(dirname(config)) || !statOf(config)) return []
      return `${relative(this.root.folder, config)} has an error: ${error.split("\n")[0]}`
    })
  }
}

export class TypeScriptAdapter extends TypeScriptBaseAdapter {
  static override readonly program = /^(tsc|tsgo)\b/
  static override readonly installHint = "npm install --global typescript@7"
  static override readonly presets = [
    { ...TYPESCRIPT_PRESET, command: "tsc", args: ["--lsp", "--stdio"] },
    { ...TYPESCRIPT_PRESET, command: "tsgo", args: ["--lsp", "--stdio"] },
  ]
  static override readonly isServer = isServer
  override readonly definesBrokenImports = true
  override readonly maxMatches = 256
  /** The configuration files for which no push is on its way. */
  private readonly settled = new Set<string>()

  override launchConfig(): Effect.Effect<LanguageServerConfig> {
    const settings = { "js/ts": NO_TYPE_ACQUISITION, typescript: NO_TYPE_ACQUISITION }
    return Effect.succeed(withDefaults(this.server, { settings }))
  }

  override onMessage(method: string, params: unknown): void {
    if (method !== "textDocument/publishDiagnostics") return
    const { uri, diagnostics } = params as Lsp.PublishDiagnosticsParams
    const path = pathOf(uri)
    if (!path?.endsWith(".json")) return
    const error = diagnostics.find(isError)
    this.configErrors.set(path, error && messageOf(error))
    this.settled.add(path)
  }

  /** It finds an open file that is not on the disk. */
  override canBeShownPast(path: string): boolean {
    return !path.endsWith(".json")
  }

  override needsRestart(): boolean {
    return false
  }

  override planUpdate(changes: ReadonlyArray<FileChange>): UpdatePlan {
    if (changes.some(({ path, installed }) => installed || path.endsWith(".json"))) this.settled.clear()
    return {}
  }

  /** It only pushes a tsconfig.json's errors, after it has loaded it. It may have none to push, so the wait is short. */
  override pull(running: RunningServer, document: Document): Pulled {
    const awaitConfigErrors = Effect.gen(this, function* () {
      const config = nearestConfig(dirname(document.path))
      this.configOfSource.set(document.path, config)
      if (!config || this.settled.has(config)) return
      const pushed = running.connection.until(() => this.settled.has(config))
      yield* Effect.timeoutOption(pushed, limits.configPushMs)
      this.settled.add(config)
    })
    return Effect.tap(super.pull(running, document), awaitConfigErrors)
  }
}
