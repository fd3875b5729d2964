import { homedir } from "node:os"
import { basename, delimiter, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { entriesOf } from "../../../platform/stat.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../../services/settings.ts"
import { environmentOf, withDefaults } from "../config.ts"
import { Retired } from "../connection.ts"
import type { Document } from "../documents.ts"
import { BlockingAdapter, defaultKind, type Link, type Pulled, type ServerKind } from "./default.ts"

/**
 * With no proxy, go downloads neither modules nor toolchains, and still uses those that it has. GONOPROXY would let
 * private modules past that.
 */
const NO_DOWNLOADS = ["GOPROXY=off", "GONOPROXY=none"]

const moduleCacheOf = (env: SidecarSettings["env"]): string => {
  const goPath = env.GOPATH?.split(delimiter)[0] || join(env.HOME ?? homedir(), "go")
  return env.GOMODCACHE || join(goPath, "pkg/mod")
}

/** The folders that a download would add a module to. A module's own folder has its version after an @. */
const parentsOfModules = (folder: string): ReadonlyArray<string> => {
  const inner = entriesOf(folder).filter((entry) => entry.isDirectory() && !/@|^cache$/.test(entry.name))
  return [folder, ...inner.flatMap(({ name }) => parentsOfModules(join(folder, name)))]
}

const isMissingImport = ({ message }: Lsp.Diagnostic): boolean =>
  typeof message === "string" && message.includes("could not import")

class GoplsAdapter extends BlockingAdapter {
  private readonly failures = new Map<Lsp.ProgressToken, string>()
  private lacksModules = false

  override launchConfig({ env }: SidecarSettings): Effect.Effect<LanguageServerConfig> {
    return Effect.sync(() => {
      const { server } = this.site
      for (const folder of parentsOfModules(moduleCacheOf(environmentOf(server, env)))) this.stamps.add(folder)
      return withDefaults(server, { env: NO_DOWNLOADS, initialization_options: { pullDiagnostics: true } })
    })
  }

  /** gopls shows a lasting failure as work that does not end. */
  override onMessage(method: string, params: unknown): void {
    if (method !== "$/progress") return
    const { token, value } = params as { token: Lsp.ProgressToken; value: Record<string, string | undefined> }
    if (value.kind === "end") this.failures.delete(token)
    if (value.kind === "begin" && /^error\b/i.test(value.title ?? "")) {
      this.failures.set(token, `${value.title}: ${value.message}`)
    }
  }

  override needsRestart(): boolean {
    return false
  }

  /** gopls does not notice when a module that it lacks is downloaded. */
  override isOutdated(): boolean {
    return (this.lacksModules || this.failures.size > 0) && this.stamps.changed
  }

  override pull(link: Link, document: Document): Pulled {
    return Effect.tap(super.pull(link, document), (items) => {
      if (!items.some(isMissingImport)) return Effect.void
      this.lacksModules = true
      return this.isOutdated() ? new Retired() : Effect.void
    })
  }

  override warnings(): ReadonlyArray<string> {
    return [...this.failures.values()]
  }
}

export const gopls: ServerKind = {
  ...defaultKind,
  program: /^gopls/,
  presets: [{ name: "gopls", command: "gopls", extensions: [".go"], root_markers: ["go.work", "go.mod"] }],
  importName: (path) => basename(dirname(path)),
  makeAdapter: (site) => new GoplsAdapter(site),
}
