/** The server that is part of TypeScript 7, and of its preview `tsgo`. It finds each file's project itself. */
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { programOutput } from "../../../platform/program-output.ts"
import { attempt, realPathOf, textOf } from "../../../platform/stat.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../../services/settings.ts"
import { withDefaults } from "../config.ts"
import type { Document } from "../documents.ts"
import {
  BlockingAdapter,
  defaultKind,
  type Pulled,
  type RunningServer,
  type ServerKind,
  type UpdatePlan,
} from "./default.ts"
import { CONFIG_NAMES, TsconfigErrors } from "./tsconfig-errors.ts"

/** Otherwise it runs `npm install @types/…` for the imports of JavaScript files. The first name is the older one. */
const NO_TYPE_ACQUISITION = {
  disableAutomaticTypeAcquisition: true,
  tsserver: { automaticTypeAcquisition: { enabled: false } },
}

/** What holds for every server of TypeScript. */
export class TypeScriptBaseAdapter extends BlockingAdapter {
  override readonly projectMarkers = CONFIG_NAMES
  override readonly foreignImporters = [".vue", ".svelte", ".astro"]
  protected override readonly indexName = "index"
}

class TypeScriptAdapter extends TypeScriptBaseAdapter {
  override readonly definesBrokenImports = true
  override readonly maxMatches = 256
  private readonly configErrors = new TsconfigErrors()

  override onMessage(method: string, params: unknown): void {
    this.configErrors.onMessage(method, params)
  }

  override diagnosticWarnings(paths: ReadonlyArray<string>): ReadonlyArray<string> {
    return this.configErrors.warningsFor(this.root.folder, paths)
  }

  override launchConfig(): Effect.Effect<LanguageServerConfig> {
    const settings = { "js/ts": NO_TYPE_ACQUISITION, typescript: NO_TYPE_ACQUISITION }
    return Effect.succeed(withDefaults(this.server, { settings }))
  }

  override needsRestart(): boolean {
    return false
  }

  override planUpdate(changes: ReadonlyArray<FileChange>): UpdatePlan {
    this.configErrors.onChanges(changes)
    return { _tag: "NotifyOnly" }
  }

  override pull(running: RunningServer, document: Document): Pulled {
    return Effect.tap(super.pull(running, document), this.configErrors.awaitPush(running, document.path))
  }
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

export const typescript: ServerKind = {
  ...defaultKind,
  program: /^(tsc|tsgo)\b/,
  presets: [
    { ...TYPESCRIPT_PRESET, command: "tsc", args: ["--lsp", "--stdio"] },
    { ...TYPESCRIPT_PRESET, command: "tsgo", args: ["--lsp", "--stdio"] },
  ],
  isServer,
  Adapter: TypeScriptAdapter,
}
