/** pyright, and its fork basedpyright. */
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { handles } from "../../../domain/lsp/files.ts"
import { statOf } from "../../../platform/stat.ts"
import { which } from "../../../platform/which.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import type { ConnectionClosed } from "../../../services/lsp-errors.ts"
import type { LanguageServerConfig, SidecarSettings } from "../../../services/settings.ts"
import { environmentOf, withDefaults } from "../config.ts"
import { BlockingAdapter, fewEditedSources, type RunningServer, type UpdatePlan } from "./default.ts"

const CONFIG_FILE = /^(.*pyright.*\.json|pyproject\.toml)$/
/** It lists the project's files on a timer, and this log line is the only sign that it has. */
const LISTED = /^(Found \d+ source files?|No source files found)/
/** It then goes on with its default settings. */
const BROKEN_CONFIG = /^Config file .* could not be (parsed|read)/

const venvFileIn = (folder: string, isInWorkspace: boolean): string | undefined => {
  // The interpreter gets run, so a stray .venv in a folder such as /tmp must not count. The root of a uv workspace does.
  if (!isInWorkspace && !statOf(join(folder, "uv.lock"))) return undefined
  const file = join(folder, ".venv/pyvenv.cfg")
  return statOf(file) ? file : undefined
}

export class PyrightAdapter extends BlockingAdapter {
  static override readonly program = /pyright/
  static override readonly installHint = "npm install --global pyright"
  static override readonly presets = ["pyright-langserver", "basedpyright-langserver"].map((command) => ({
    name: "pyright",
    command,
    args: ["--stdio"],
    extensions: [".py", ".pyi"],
    root_markers: ["pyrightconfig.json", "pyproject.toml", "setup.py"],
  }))
  static override readonly toolchainFileIn = venvFileIn
  protected override readonly indexName = "__init__"
  /** Whether the server has listed the project's files: not since they changed, about to, or done. */
  private listing: "outdated" | "requested" | "running" | "done" = "running"
  private readonly setupErrors = new Set<string>()

  override launchConfig({ env, readOnly }: SidecarSettings): Effect.Effect<LanguageServerConfig> {
    return Effect.sync(() => {
      // The launcher in pyright's Python package would ask the network for a newer version.
      const server = withDefaults(this.server, { env: ["PYRIGHT_PYTHON_IGNORE_WARNINGS=1"] })
      const pythonPath = readOnly ? systemInterpreter(environmentOf(server, env)) : this.venvInterpreter()
      return pythonPath ? withDefaults(server, { settings: { python: { pythonPath } } }) : server
    })
  }

  private venvInterpreter(): string | undefined {
    const { toolchainFile } = this.root
    if (!toolchainFile) return undefined
    const interpreter = join(dirname(toolchainFile), "bin/python")
    this.watch(interpreter)
    if (statOf(interpreter)) return interpreter
    this.setupErrors.add(`${interpreter} leads to no program, so that .venv is not used. Make it again.`)
    return undefined
  }

  override onMessage(method: string, params: unknown): void {
    if (method === "workspace/configuration" && this.listing === "requested") this.listing = "running"
    if (method !== "window/logMessage") return
    const { message } = params as Lsp.LogMessageParams
    if (this.listing === "running" && LISTED.test(message)) this.listing = "done"
    if (BROKEN_CONFIG.test(message)) this.setupErrors.add(message)
  }

  /** It takes in installed packages only after a delay, and they may lie outside the workspace. */
  override onWatchedFolder(folder: string): void {
    this.watch(folder.endsWith("-packages") ? folder : join(folder, "site-packages"))
  }

  override whenLoaded({ client, connection }: RunningServer): Effect.Effect<void, ConnectionClosed> {
    return connection.until(() => {
      if (this.listing === "outdated") {
        // Whether it lists again after a change depends on its configuration. After new settings it always does.
        this.listing = "requested"
        connection.notify("workspace/didChangeConfiguration", { settings: client.settings ?? {} })
      }
      return this.listing === "done"
    })
  }

  override canBeShownPast(path: string, exists: boolean): boolean {
    return handles(this.server, path) ? exists : !CONFIG_FILE.test(basename(path))
  }

  override needsRestart({ path, installed }: FileChange): boolean {
    // A .pth file adds a folder to the search path, as for a member of a uv workspace.
    if (installed) return handles(this.server, path) || path.endsWith(".pth")
    return CONFIG_FILE.test(basename(path))
  }

  /** It ignores news of files outside the folders that it checks, though it imports them. */
  override planUpdate(changes: ReadonlyArray<FileChange>): UpdatePlan {
    if (changes.some(({ path, kind }) => kind !== "changed" && handles(this.server, path))) {
      this.listing = "outdated"
    }
    const paths = fewEditedSources(this.root, changes)
    return paths ? { editFiles: paths } : { announceOpenFiles: true }
  }

  override diagnosticWarnings(): ReadonlyArray<string> {
    return [...this.setupErrors]
  }
}

/** pyright runs the interpreter, which runs the code in its .venv. If we name none, basedpyright takes the .venv. */
const systemInterpreter = (env: SidecarSettings["env"]): string =>
  which("python3", env) ?? which("python", env) ?? "/usr/bin/python3"
