/** Errors in a tsconfig.json. The compiler fails on them, but TypeScript 7's server only pushes them, after it has loaded it. */
import { basename, dirname, join, relative } from "node:path"
import * as Effect from "effect/Effect"
import type * as Lsp from "vscode-languageserver-protocol"
import { pathOf } from "../../../domain/lsp/files.ts"
import { isError, messageOf } from "../../../domain/lsp/problems.ts"
import { statOf } from "../../../platform/stat.ts"
import type { FileChange } from "../../../services/file-tree.ts"
import type { ConnectionClosed } from "../../../services/lsp-errors.ts"
import { limits } from "../limits.ts"
import type { RunningServer } from "./default.ts"

export const CONFIG_NAMES = ["tsconfig.json", "jsconfig.json"]

export const configWarning = (root: string, config: string, error: string): string =>
  `${relative(root, config)} has an error: ${error.split("\n")[0]}`

const nearestConfig = (folder: string): string | undefined => {
  const config = CONFIG_NAMES.map((name) => join(folder, name)).find(statOf)
  if (config || basename(folder) === "node_modules" || dirname(folder) === folder) return config
  return nearestConfig(dirname(folder))
}

export class TsconfigErrors {
  /** The first error of each file that has one. */
  private readonly errors = new Map<string, string>()
  /** The files for which no push is on its way. */
  private readonly settled = new Set<string>()
  private readonly configOfSource = new Map<string, string | undefined>()

  onMessage(method: string, params: unknown): void {
    if (method !== "textDocument/publishDiagnostics") return
    const { uri, diagnostics } = params as Lsp.PublishDiagnosticsParams
    const path = pathOf(uri)
    if (!path?.endsWith(".json")) return
    const error = diagnostics.find(isError)
    if (error) this.errors.set(path, messageOf(error))
    else this.errors.delete(path)
    this.settled.add(path)
  }

  onChanges(changes: ReadonlyArray<FileChange>): void {
    if (changes.some(({ path, installed }) => installed || path.endsWith(".json"))) this.settled.clear()
  }

  /** To be run once the source has been checked. The server may have nothing to push, so the wait is short. */
  awaitPush({ connection }: RunningServer, source: string): Effect.Effect<void, ConnectionClosed> {
    return Effect.gen(this, function* () {
      const config = nearestConfig(dirname(source))
      this.configOfSource.set(source, config)
      if (!config || this.settled.has(config)) return
      const pushed = connection.until(() => this.settled.has(config))
      yield* Effect.timeoutOption(pushed, limits.configPushMs)
      this.settled.add(config)
    })
  }

  /** The errors of the configuration files in the folders that configure these sources. */
  warningsFor(root: string, sources: ReadonlyArray<string>): ReadonlyArray<string> {
    const configs = sources.flatMap((source) => this.configOfSource.get(source) ?? [])
    const folders = new Set(configs.map(dirname))
    const relevant = [...this.errors].filter(([path]) => folders.has(dirname(path)) && statOf(path))
    return relevant.map(([path, message]) => configWarning(root, path, message))
  }
}
