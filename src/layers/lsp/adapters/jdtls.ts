/** Eclipse's server for Java. */
import { basename, dirname, join, relative } from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { handles, pathOf, uriOf } from "../../../domain/lsp/files.ts"
import { isError, type LspDiagnostics, messageOf } from "../../../domain/lsp/problems.ts"
import type { Outline } from "../../../domain/symbols/outline.ts"
import { realPathOf } from "../../../platform/stat.ts"
import { which } from "../../../platform/which.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import { type ConnectionClosed, RequestRefused, ServerFailed } from "../../../services/lsp-errors.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../../services/settings.ts"
import { mergeOptions, withDefaults } from "../config.ts"
import type { Document } from "../documents.ts"
import { BlockingAdapter, type Launch, type Pulled, type RunningServer, type UpdatePlan } from "./default.ts"

const BUILD_FILE = /^(pom\.xml|(build|settings)\.gradle(\.kts)?|gradle\.properties|\.classpath|.*\.jar)$/
const REFRESH = "java.project.refreshDiagnostics"
const DELETED = 3

/** It must download nothing, and write no classes into the project. Without a Gradle of ours, it would fetch one. */
const defaultSettings = (env: SidecarSettings["env"]): object => {
  const gradle = realPathOf(which("gradle", env) ?? "")
  const home = gradle?.endsWith("/bin/gradle") ? dirname(dirname(gradle)) : undefined
  const offline = { enabled: true }
  return {
    java: {
      autobuild: { enabled: false },
      edit: { validateAllOpenBuffersOnChanges: false },
      import: {
        maven: { offline },
        gradle: { enabled: home !== undefined, home, offline, wrapper: { enabled: false } },
      },
      symbols: { includeSourceMethodDeclarations: true },
    },
  }
}

export class JdtlsAdapter extends BlockingAdapter {
  static override readonly program = /^jdtls/
  static override readonly presets = [
    {
      name: "jdtls",
      command: "jdtls",
      extensions: [".java"],
      root_markers: ["settings.gradle", "settings.gradle.kts"],
    },
  ]
  static override readonly fallbackRootMarker = "pom.xml"
  static override readonly installHint = "micromamba install -c conda-forge jdtls, or brew install jdtls"
  override readonly lagsWhileLoading = true
  override readonly alwaysPulls = true
  override readonly followsImplementations = true
  override readonly foreignImporters = [".kt", ".scala", ".groovy"]
  override readonly needsDestinationFolder = true
  private isReady = false
  /** By path. */
  private readonly pushes = new Map<string, LspDiagnostics>()
  /** Counts the batches of changes that it was told of, and those that it is known to have read. */
  private readonly batches = { sent: 0, read: 0 }

  override launchConfig({ env }: SidecarSettings): Launch {
    return Effect.gen(this, function* () {
      const settings = mergeOptions(defaultSettings(env), this.server.settings)
      // With no build file, it finds the source folders from these.
      const triggerFiles = [uriOf(this.root.sample)]
      const server = withDefaults(this.server, { settings, initialization_options: { settings, triggerFiles } })
      return server.args?.includes("-data") ? server : yield* withOwnDataFolder(server)
    })
  }

  override onMessage(method: string, params: unknown): void {
    if (method === "language/status") this.isReady ||= (params as { type: string }).type === "ServiceReady"
    if (method !== "textDocument/publishDiagnostics") return
    const { uri, diagnostics } = params as Lsp.PublishDiagnosticsParams
    this.pushes.set(pathOf(uri) ?? uri, diagnostics)
  }

  override dependsOn({ path }: FileChange): boolean {
    return handles(this.server, path)
  }

  override needsRestart({ path, installed }: FileChange): boolean {
    return !installed && BUILD_FILE.test(basename(path))
  }

  override planUpdate(): UpdatePlan {
    this.batches.sent++
    return {}
  }

  /**
   * It reads news of changed files from a queue, with no sign of when it has. But it clears the diagnostics of a deleted
   * file, so the answer to a made-up deletion shows that all earlier news has been read.
   */
  override whenLoaded({ connection }: RunningServer): Effect.Effect<void, ConnectionClosed> {
    return Effect.gen(this, function* () {
      yield* connection.until(() => this.isReady)
      const { sent, read } = this.batches
      if (read >= sent) return
      const marker = join(this.root.folder, `.bezalel-marker-${sent}`)
      connection.notify("workspace/didChangeWatchedFiles", { changes: [{ uri: uriOf(marker), type: DELETED }] })
      yield* connection.until(() => this.pushes.has(marker))
      this.batches.read = Math.max(this.batches.read, sent)
    })
  }

  /** It offers no pulls, and pushes late and with no version. This command makes it push before it answers. */
  override pull(running: RunningServer, { path, uri }: Document): Pulled {
    return Effect.gen(this, function* () {
      yield* this.whenLoaded(running)
      this.pushes.delete(path)
      const command = { command: REFRESH, arguments: [uri, "thisFile", false, true] }
      yield* running.connection.request("workspace/executeCommand", command)
      const pushed = this.pushes.get(path)
      return pushed ?? (yield* new RequestRefused({ server: this.server.name, method: REFRESH, reason: "no report" }))
    })
  }

  /** It puts the types of a method's parameters after its name. */
  override normalizeOutline(outline: Outline): Outline {
    return outline.map((symbol) => {
      const name = symbol.name.split(/[(<]/, 1)[0] ?? symbol.name
      if ("location" in symbol) return { ...symbol, name }
      return { ...symbol, name, children: this.normalizeOutline(symbol.children ?? []) }
    }) as Outline
  }

  /** An error in a build file, such as a dependency that is not downloaded, makes every answer doubtful. */
  override warnings(): ReadonlyArray<string> {
    return [...this.pushes].flatMap(([path, items]) => {
      const error = path.endsWith(".java") ? undefined : items.find(isError)
      return error ? `${relative(this.root.folder, path) || "the project"}: ${messageOf(error)}` : []
    })
  }
}

/** By default, all roots of one name share a folder, and it keeps what they held at an earlier time. */
const withOwnDataFolder = (server: LanguageServerConfig): Launch =>
  Effect.flatMap(FileSystem, (fs) => fs.makeTempDirectoryScoped({ prefix: "bezalel-jdtls-" })).pipe(
    Effect.mapBoth({
      onFailure: (cause) => new ServerFailed({ server: server.name, reason: cause.message, stderr: "", cause }),
      onSuccess: (folder) => ({
        ...server,
        args: [...(server.args ?? []), "-data", folder, "-configuration", join(folder, ".configuration")],
        env: ["JAVA_TOOL_OPTIONS=-Djava.import.generatesMetadataFilesAtProjectRoot=false", ...(server.env ?? [])],
      }),
    }),
  )
