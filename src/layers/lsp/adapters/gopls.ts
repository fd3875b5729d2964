/** gopls, for Go. */
import { homedir } from "node:os"
import { basename, delimiter, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { messageOf } from "../../../domain/lsp/problems.ts"
import { excerpt } from "../../../domain/text/clip.ts"
import { entriesOf } from "../../../platform/stat.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import { RequestRefused, RestartNeeded } from "../../../services/lsp-errors.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../../services/settings.ts"
import { environmentOf, withDefaults } from "../config.ts"
import type { Document } from "../documents.ts"
import { BlockingAdapter, type Pulled, type RunningServer } from "./default.ts"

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

const isMissingImport = (item: Lsp.Diagnostic): boolean => messageOf(item).includes("could not import")

/** With this failure it has given up on the root, and does not try again. */
const NO_WORKSPACE = "Error loading workspace folders"

export class GoplsAdapter extends BlockingAdapter {
  static override readonly program = /^gopls/
  static override readonly installHint = "go install golang.org/x/tools/gopls@latest"
  static override readonly presets = [
    { name: "gopls", command: "gopls", extensions: [".go"], root_markers: ["go.work", "go.mod"] },
  ]
  override readonly followsImplementations = true
  override readonly maxMatches = 100
  /** gopls gives the package's import path. The symbol's own name already holds its type. */
  override readonly namesContainers = false
  /** gopls answers with an error about a comment, a keyword, or a file that the build leaves out. */
  override readonly noSymbolRefusal = /no (identifier|object) found|is not a function|no package metadata/
  /** Its other commands run go, open a browser, or write files themselves. */
  override readonly editCommands = [
    "gopls.apply_fix",
    "gopls.change_signature",
    "gopls.extract_to_new_file",
    "gopls.add_test",
    "gopls.modify_tags",
  ]
  private readonly failures = new Map<Lsp.ProgressToken, string>()
  private readonly filesWithMissingImports = new Set<string>()

  override launchConfig({ env }: SidecarSettings): Effect.Effect<LanguageServerConfig> {
    return Effect.sync(() => {
      const { server } = this.root
      for (const folder of parentsOfModules(moduleCacheOf(environmentOf(server, env)))) this.watch(folder)
      return withDefaults(server, { env: NO_DOWNLOADS, initialization_options: { pullDiagnostics: true } })
    })
  }

  /** gopls shows a lasting failure as work that does not end. */
  override onMessage(method: string, params: unknown): void {
    if (method === "window/showMessage") {
      const { message } = params as Lsp.ShowMessageParams
      if (message.startsWith(NO_WORKSPACE)) this.failures.set(NO_WORKSPACE, message.trim())
    }
    if (method !== "$/progress") return
    const { token, value } = params as { token: Lsp.ProgressToken; value: Record<string, string | undefined> }
    if (value.kind === "end") this.failures.delete(token)
    if (value.kind === "begin" && /^error\b/i.test(value.title ?? "")) {
      this.failures.set(token, `${value.title}: ${value.message}`)
    }
  }

  override canBeShownPast(path: string): boolean {
    return !/\/go\.(mod|work|sum)$/.test(path)
  }

  override needsRestart({ path }: FileChange): boolean {
    return this.failures.has(NO_WORKSPACE) && /\/go\.(mod|work)$/.test(path)
  }

  /** gopls does not notice when a module that it lacks is downloaded. */
  override isOutdated(): boolean {
    return (this.filesWithMissingImports.size > 0 || this.failures.size > 0) && super.isOutdated()
  }

  override pull(running: RunningServer, document: Document): Pulled {
    return super.pull(running, document).pipe(
      Effect.catchTag("RequestRefused", (refusal) => this.explained(refusal)),
      Effect.tap((items) => {
        if (items.some(isMissingImport)) this.filesWithMissingImports.add(document.path)
        else this.filesWithMissingImports.delete(document.path)
        return this.isOutdated() ? new RestartNeeded() : Effect.void
      }),
    )
  }

  /** Its own words are "no views" and "no package metadata". */
  private explained(cause: RequestRefused): RequestRefused {
    const { server, method, reason } = cause
    const unbuilt = reason.startsWith("no package metadata")
    const plain = unbuilt ? "the file is in no package that builds: check its build tags, and go.mod" : reason
    return new RequestRefused({ server, method, reason: excerpt(this.warnings()[0] ?? plain, 500), cause })
  }

  override diagnosticWarnings(paths: ReadonlyArray<string>): ReadonlyArray<string> {
    const lacksImports = paths.some((path) => this.filesWithMissingImports.has(path))
    return lacksImports ? ["gopls downloads no modules. If go.mod has the missing one, run go mod download."] : []
  }

  override importName(path: string): string {
    return basename(dirname(path))
  }

  override warnings(): ReadonlyArray<string> {
    return [...this.failures.values()]
  }
}
